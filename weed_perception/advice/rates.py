"""Application rates. Nothing is guessed: a wrong rate kills a crop."""

import math
import re
import unicodedata
from dataclasses import dataclass

from weed_perception.errors import InputError

_AMOUNTS = {
    "L": "l|lt|lit(re|er)s?",
    "mL": "ml|millilit(re|er)s?",
    "kg": "kg|kilograms?",
    "g": "g|grams?",
    "lb": "lbs?|pounds?",
    "fl oz": r"fl\.? ?oz\.?",
    "pt": "pt|pints?",
    "qt": "qt|quarts?",
    "gal": "gal|gallons?",
}
_AREAS = {"ha": ("ha|hectare", 1e4), "ac": ("ac|acre", 4046.8564224), "m²": (r"m\^?2", 1.0)}
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?|[.,]\d+)\s*([^\W\d].*)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Rate:
    value: float
    unit: str
    per: str

    def __str__(self) -> str:
        return f"{self.value:.10g} {self.unit}/{self.per}"

    def amount(self, area_m2: float) -> float:
        """In `unit`."""
        return self.value * area_m2 / _AREAS[self.per][1]


def read_unit(text: str) -> tuple[str, str]:
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    for amount, amounts in _AMOUNTS.items():
        for area, (areas, _) in _AREAS.items():
            if re.fullmatch(rf"({amounts})( ?/ ?| per )({areas})", plain):
                return amount, area
    known = f"{', '.join(_AMOUNTS)}, over {', '.join(_AREAS)}"
    raise InputError(f"'{text}' is not a clear unit; write one of {known}, as in L/ha")


def read_rate(cell: object, unit: tuple[str, str] | None) -> Rate:
    """`unit` is what the heading or the row's unit cell says, if either does."""
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        value = float(cell)
    elif not (found := _NUMBER.fullmatch(text := str(cell or "").strip())):
        raise InputError(f"'{text}' is not one rate; write a number and a unit, as in 1.5 L/ha")
    elif _MAYBE_THOUSANDS.fullmatch(found[1]):
        whole, rest = re.split("[.,]", found[1])
        ways = f"{whole}{rest} or {whole}.{rest}0"
        raise InputError(f"'{text}' is ambiguous; write {ways}, whichever is meant")
    else:
        value, own = float(found[1].replace(",", ".")), found[2] and read_unit(found[2])
        if own and unit and own != unit:
            raise InputError(f"'{text}' disagrees with the unit {'/'.join(unit)} given beside it")
        unit = own or unit
    if not unit:
        raise InputError(f"'{cell}' has no unit; add one, as in 1.5 L/ha, or a unit column")
    if not 0 < value < math.inf:
        raise InputError(f"'{cell}' is not above 0")
    return Rate(value, *unit)
