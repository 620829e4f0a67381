"""Whether a language model's sentence may be shown.

No list of forbidden products could be complete, so this works the other way round: every word must
be in a plain vocabulary that holds no product, number, unit or word for a dose.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PATTERN = r"^[A-Za-z][A-Za-z ,.;'-]{15,160}$"
_OPENERS = (
    "Also|Although|An|As|Because|Best|Both|But|Controls|Effective|For|Good|However|In|It|It's|Its|"
    "No|Not|Only|Safe|Since|The|There|These|They|This|While|With"
)
_ENDINGS = "s", "es", "d", "ed", "ing", "ly", "er", "r", "est", "st", "ness", "'s", "'"


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("vocabulary.txt").read_text().split())


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z][A-Za-z']*", text)


def _is_plain(word: str) -> bool:
    stems = {word, *(word.removesuffix(ending) for ending in _ENDINGS)}
    stems |= {stem + "e" for stem in stems - {word} if word.endswith("ing")}
    stems |= {re.sub("i$", "y", stem) for stem in stems}
    return not _vocabulary().isdisjoint(stems)


def is_harmless(sentence: str, own_names: Iterable[str], other_names: Iterable[str]) -> bool:
    """`own_names` may be used: the crop, the weeds, and the product's ingredient and letter."""
    if not re.fullmatch(PATTERN, sentence):
        return False
    spoken = f" {' '.join(_words(sentence))} ".lower()
    if any(f" {' '.join(_words(name))} ".lower() in spoken for name in other_names):
        return False
    # A name counts only whole, so that no single word of it can be put to another use.
    for words in sorted(filter(None, map(_words, own_names)), key=len, reverse=True):
        sentence = re.sub(rf"\b{'[ -]'.join(words)}s?\b", "it", sentence, flags=re.IGNORECASE)
    if any(word[0].isupper() and not re.fullmatch(_OPENERS, word) for word in _words(sentence)):
        return False  # many products are named with plain words, but those take a capital
    return all(_is_plain(word.lower()) for word in _words(sentence))
