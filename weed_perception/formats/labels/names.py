"""From the names, ids and colours in label files to soil, crop and weed."""

import re
from pathlib import Path

from weed_perception.classes import CROP, SOIL, WEED
from weed_perception.errors import InputError
from weed_perception.formats.description import read_yaml
from weed_perception.formats.labels.shapes import IGNORED
from weed_perception.settings import crop_name

_MEANINGS = {"soil": SOIL, "crop": CROP, "weed": WEED, "ignore": IGNORED}
_SYNONYMS = {"background": SOIL, "ground": SOIL, "crops": CROP, "weeds": WEED, "void": IGNORED}
NAME_FILES = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "labelmap.txt",
    "_classes.csv",
    "classes.txt",
    "class_names.txt",
    "obj.names",
)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from None


def _plain(name: object) -> str:
    return crop_name(str(name)).strip("_")


def hex_colour(red: int, green: int, blue: int) -> str:
    return f"#{red:02x}{green:02x}{blue:02x}"


def read_names(path: Path) -> dict[str, str]:
    """Class names by id or by "#rrggbb", from whichever of `NAME_FILES` this is."""
    try:
        found = _parse_names(path)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        found = {}
    if not found:
        raise InputError(f"{path}: is not a list of class names")
    return found


def _parse_names(path: Path) -> dict[str, str]:
    if path.suffix.lower() in (".yaml", ".yml"):
        names = read_yaml(path)["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {str(key): str(name) for key, name in pairs}
    lines = [line.strip() for line in read_text(path).splitlines()]
    found = {}
    for index, line in enumerate(line for line in lines if line and not line.startswith("#")):
        if path.suffix.lower() == ".csv":
            # An id and a name, in either order; headings have no id.
            cells = [cell.strip('" ') for cell in re.split("[,;\t]", line) if cell.strip('" ')]
            if any(cell.isdigit() for cell in cells):
                name, key = sorted(cells, key=str.isdigit)
                found[str(int(key))] = name
            continue
        found[str(index)], *details = line.split(":")
        if details and details[0]:
            found[hex_colour(*map(int, details[0].split(",")))] = found[str(index)]
    return found


class ClassMap:
    """`mapping` is the user's, such as "1=weed,#00ff00=crop,beet=crop", and overrides the files."""

    def __init__(self, mapping: str = "", crop: str | None = None) -> None:
        self._known = _MEANINGS | _SYNONYMS | ({crop: CROP} if crop else {})
        self.given: dict[str, int] = {}
        self.names: dict[str, str] = {}
        for pair in filter(str.strip, mapping.split(",")):
            key, _, meaning = pair.rpartition("=")
            if not key or _plain(meaning) not in _MEANINGS:
                raise InputError(f"--classes: '{pair}' is not LABEL={'|'.join(_MEANINGS)}")
            self.given[_plain(key)] = _MEANINGS[_plain(meaning)]

    def lookup(self, key: object) -> int | None:
        """The class of a name, or of an id or colour that the user or a file has named."""
        name = _plain(self.names.get(str(key), key))
        return self.given.get(_plain(key), self.given.get(name, self._known.get(name)))

    def require(self, key: object, where: object) -> int:
        if (class_id := self.lookup(key)) is None:
            raise self.question([key], where)
        return class_id

    def question(self, keys: list[object], where: object) -> InputError:
        labels = [self.names.get(str(key), str(key)) for key in keys]
        example = ",".join(f"{label}=..." for label in labels)
        return InputError(
            f"{where}: cannot tell what {', '.join(labels)} stands for; give --classes '{example}' "
            f"with one of {', '.join(_MEANINGS)} for each"
        )
