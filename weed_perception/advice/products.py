"""The user's table of the products that they may use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from weed_perception.advice.rates import Rate, read_rate, read_unit
from weed_perception.classes import species_key
from weed_perception.errors import InputError
from weed_perception.formats.spreadsheet import Rows, cell_name, readings

_HEADINGS = {
    "name": "name|product|productname|tradename",
    "active ingredient": "active|activeingredients?|activesubstances?|ingredients?",
    "crops": "crops?|safeon|safeoncrops|safecrops|crops(itis)?safeon",
    "weeds": "weeds?|controls|controlsweeds|weedscontrolled|weeds(it)?controls",
    "rate": "rate|applicationrate|dose",
    "group": "group|moa|moagroup|modeofaction(group)?|hrac(group)?",
    "restrictions": "restrictions?",
    "unit": "units?|rateunits?",
}
_NEEDED = [name for name in _HEADINGS if name != "unit"]
_WITH_UNIT = re.compile(
    r"((?:application )?rate|dose)[\s_,(\[]+(?:in )?(.*(?:/| per ).*?)[)\]]?", re.I
)
_NEGATION = re.compile(r"\b(no|not|never|except|excluding|excl|but|without|unless|unsafe)\b", re.I)


@dataclass(frozen=True)
class Product:
    name: str
    active_ingredient: str
    crops: tuple[str, ...]
    weeds: tuple[str, ...]
    rate: Rate
    group: str
    restrictions: str


def _text(cell: object) -> str:
    """On one line, and free of anything that a terminal would act on."""
    text = "" if cell is None else re.sub(r"^(\d+)\.0$", r"\1", str(cell))
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _heading(cell: object) -> str | None:
    with_unit = _WITH_UNIT.fullmatch(_text(cell))
    key = species_key(with_unit[1] if with_unit else _text(cell))
    return next((name for name, ways in _HEADINGS.items() if re.fullmatch(ways, key)), None)


def _names(cell: object) -> tuple[str, ...]:
    if negation := _NEGATION.search(_text(cell)):
        raise InputError(
            f"holds '{negation[0]}'; list only what it suits, and put the rest under restrictions"
        )
    # A remark in brackets stays with its name, so that neither matches anything.
    parts = re.split(r"[,;|/\n](?![^(]*\))", "" if cell is None else str(cell))
    return tuple(filter(None, map(_text, parts)))


class _Table:
    def __init__(self, path: Path, rows: Rows, top: int) -> None:
        self._path, self._rows, self._top = path, rows, top
        self._columns: dict[str, int] = {}
        for column, cell in enumerate(rows[top]):
            if (name := _heading(cell)) and self._columns.setdefault(name, column) != column:
                raise InputError(f"{path}, cell {cell_name(top, column)}: a second {name} column")
        if missing := [name for name in _NEEDED if name not in self._columns]:
            raise InputError(f"{path}, row {top + 1}: has no column for {', '.join(missing)}")
        with self._cell(top, "rate") as heading:
            with_unit = _WITH_UNIT.fullmatch(_text(heading))
            self._unit = read_unit(with_unit[2]) if with_unit else None

    @contextmanager
    def _cell(self, row: int, name: str) -> Iterator[object]:
        """The cell's value. A complaint about it gets its place."""
        column = self._columns[name]
        try:
            yield next(iter(self._rows[row][column:]), None)
        except InputError as error:
            raise InputError(
                f"{self._path}, cell {cell_name(row, column)} ({name}): {error}"
            ) from None

    def _rate(self, row: int) -> Rate:
        unit, cells = self._unit, self._rows[row]
        if "unit" in self._columns:
            with self._cell(row, "unit") as cell:
                unit = read_unit(_text(cell)) if _text(cell) else unit
                if self._unit and unit != self._unit:
                    raise InputError("disagrees with the unit in the rate's heading")
        with self._cell(row, "rate") as cell:
            spills = len(cells) > len(self._rows[self._top])
            rest = "".join(map(_text, cells[self._columns["rate"] + 1 :][:1]))
            if spills and _text(cell).isdigit() and rest[:1].isdigit():
                raise InputError(
                    f"a decimal comma may have split '{cell},{rest}'; put it in quotes"
                )
            return read_rate(cell, unit)

    def _product(self, row: int) -> Product:
        rate, texts, lists = self._rate(row), [], []
        if any(map(_text, self._rows[row][len(self._rows[self._top]) :])):
            cause = "has more cells than headings; put quotes around cells that hold the separator"
            raise InputError(f"{self._path}, row {row + 1}: {cause}")
        for name in "name", "active ingredient", "group", "restrictions":
            with self._cell(row, name) as cell:
                if name == "name" and not _text(cell):
                    raise InputError("is empty")
                texts.append(_text(cell))
        for name in "crops", "weeds":
            with self._cell(row, name) as cell:
                lists.append(_names(cell))
        return Product(texts[0], texts[1], lists[0], lists[1], rate, texts[2], texts[3])

    def products(self) -> list[Product]:
        found: dict[str, Product] = {}
        for row in range(self._top + 1, len(self._rows)):
            if any(map(_text, self._rows[row])) and self._rows[row] != self._rows[self._top]:
                product = self._product(row)
                # One product may have a row for each crop, since its rate differs between them.
                for crop in product.crops or ("",):
                    key = f"{product.name.casefold()}\n{species_key(crop)}"
                    if found.setdefault(key, product) != product:
                        with self._cell(row, "name"):
                            raise InputError(f"an earlier row says otherwise of it on {crop}")
        return list(dict.fromkeys(found.values()))


def read_products(path: Path) -> list[Product]:
    """Rows above the headings are a title."""
    tables = []
    try:
        for rows in readings(path):
            tops = (
                i for i, row in enumerate(rows[:50]) if len({*map(_heading, row)} - {None}) >= 4
            )
            if (top := next(tops, None)) is not None:
                tables.append(_Table(path, rows, top))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not tables:
        raise InputError(f"{path}: has no row of headings: {', '.join(_NEEDED)}")
    if len(tables) > 1:
        raise InputError(f"{path}: has product tables on several sheets; keep one")
    return tables[0].products()
