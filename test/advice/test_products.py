import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weed_perception.advice.products import Product, read_products
from weed_perception.advice.rates import Rate, read_rate
from weed_perception.errors import InputError

HEADINGS = ["name", "active ingredient", "crops", "weeds", "rate", "group", "restrictions"]
ROW = ["Examplex", "notrealium", "peanut, maize", "fat hen; cleavers", "1.5 L/ha", "9", "Dry days"]
PRODUCT = Product(
    "Examplex",
    "notrealium",
    ("peanut", "maize"),
    ("fat hen", "cleavers"),
    Rate(1.5, "L", "ha"),
    "9",
    "Dry days",
)


def saved(folder, rows, form):
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.create_sheet("second").append(row) if len(book.sheetnames) < 2 else book[
                "second"
            ].append(row)
        book.save(path := folder / "products.XLSX")
        return path
    with (path := folder / "products.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=form).writerows(rows)
    return path


def with_rate(row, *cells):
    return [*row[:4], *cells, *row[5:]]


@pytest.mark.parametrize("form", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize(
    "rows",
    [
        [HEADINGS, ROW],
        [["Our products, 2027"], [], [h.upper() for h in HEADINGS], [], ROW, [""] * 7, ROW],
        [HEADINGS[::-1], with_rate(ROW, " 1,5\xa0l / HA ")[::-1]],
        [with_rate(HEADINGS, "Rate (L/ha)"), with_rate(ROW, 1.5)],
        [with_rate(HEADINGS, "rate", "Unit"), with_rate(ROW, "1,50", "litres per hectare")],
        [
            [
                "Product",
                "Active_Ingredient",
                "Safe on",
                "Controls",
                "Dose",
                "MoA group",
                "Restrictions",
                "Price",
            ],
            [*ROW, 3],
        ],
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, rows, form):
    assert read_products(saved(tmp_path, rows, form)) == [PRODUCT]


@pytest.mark.parametrize("form", [",", ";", "xlsx"])
@pytest.mark.parametrize(
    "rate",
    [
        "1,500 g/ha",
        "1.500 L/ha",
        "1-2 L/ha",
        "1.5",
        "",
        "2 L",
        "8 oz/ac",
        "1 000 g/ha",
        "0 L/ha",
        "-1 L/ha",
        "500 g ai/ha",
        datetime.date(2027, 5, 1),
    ],
)
def test_an_ambiguous_rate_is_refused_by_its_cell(tmp_path, rate, form):
    with pytest.raises(InputError, match=r"cell E4 \(rate\)"):
        read_products(
            saved(tmp_path, [["Title"], HEADINGS, ROW, with_rate(["B", *ROW[1:]], rate)], form)
        )


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([HEADINGS, [*ROW[:2], "all except maize, peanut", *ROW[3:]]], "cell C2"),
        ([with_rate(HEADINGS, "rate (kg/ha)"), ROW], "disagrees"),
        ([with_rate(HEADINGS, "rate (kg/ha)"), with_rate(ROW, "1", "5")], "decimal comma"),
        ([HEADINGS, ROW, with_rate(ROW, "3 L/ha")], "cell A3"),
        ([HEADINGS, ["", *ROW[1:]]], "cell A2"),
        ([HEADINGS, [*ROW, "or wet ones"]], "more cells"),
        ([HEADINGS[:6], ROW[:6]], "no column for restrictions"),
        ([ROW], "no row of headings"),
        ([HEADINGS, *[ROW] * 6000], "over 5000 rows"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        read_products(saved(tmp_path, rows, ","))


def test_damaged_files_are_refused(tmp_path):
    (tmp_path / "a.xlsx").write_text("no workbook")
    (tmp_path / "b.csv").write_bytes(b"\xff\xfe\x00")
    for name in "a.xlsx", "b.csv", "missing.csv":
        with pytest.raises(InputError, match=name):
            read_products(tmp_path / name)


@given(st.integers(1, 99999), st.sampled_from(".,"), st.sampled_from(["L/ha", "fl oz/ac", "g/m²"]))
def test_a_rate_is_shown_as_it_was_written(hundredths, mark, unit):
    rate = read_rate(f"{hundredths // 100}{mark}{hundredths % 100:02} {unit}", None)
    assert str(rate) == f"{hundredths / 100:g} {unit}"


def test_amounts_follow_the_area():
    assert Rate(2, "L", "ha").amount(2500) == 0.5
    assert Rate(1, "pt", "ac").amount(1e4) == pytest.approx(2.471, abs=1e-3)
