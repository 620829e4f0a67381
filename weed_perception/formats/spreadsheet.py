"""A table as spreadsheets save it: xlsx, or CSV with commas, semicolons or tabs."""

import csv
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from weed_perception.errors import InputError
from weed_perception.formats.labels.names import read_text

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 20_000_000, 5000, 100

Rows = list[list[object]]


def _sheets(path: Path) -> list[Rows]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to over {MAX_BYTES // 10**6} MB")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        limits = {"min_row": 1, "max_row": MAX_ROWS + 1, "max_col": MAX_COLUMNS}
        shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
        return [[*map(list, sheet.iter_rows(**limits, values_only=True))] for sheet in shown]
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path}: is not an xlsx workbook ({error})") from None


def _separated(path: Path) -> Iterator[Rows]:
    text, damage, read = read_text(path), None, False
    for separator in ",;\t":
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        try:
            rows: Rows = [list(row) for row in islice(reader, MAX_ROWS + 1)]
        except csv.Error as error:
            damage = damage or f"{path}, line {reader.line_num}: is not valid CSV: {error}"
            continue
        read |= any(len(row) > 3 for row in rows)
        yield rows
    if damage and not read:
        raise InputError(damage)


def readings(path: Path) -> Iterator[Rows]:
    """Each sheet, or the text split by each separator. The caller knows its own by the headings."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over {MAX_BYTES // 10**6} MB")
    for rows in _sheets(path) if path.suffix.lower() == ".xlsx" else _separated(path):
        if len(rows) > MAX_ROWS and any(rows[-1]):
            raise InputError(f"{path}: has over {MAX_ROWS} rows")
        yield rows


def cell_name(row: int, column: int) -> str:
    """From indices: (0, 27) is AB1."""
    high, low = divmod(column, 26)
    return f"{chr(64 + high) if high else ''}{chr(65 + low)}{row + 1}"
