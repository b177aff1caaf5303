import csv
import io
import math
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suite.core.errors import Refusal
from suite.tables.durations import parse_duration
from suite.tables.moments import unix_times
from suite.tables.numbers import parse_number
from suite.tables.read import read_table
from suite.tables.table import Row, Table
from suite.tables.text import decode, read_text
from suite.tables.write import csv_text
from tests.support.damage import damaged

CLEAN = "hw,usd_per_hour,price\nBüro,2.3,26280\nv100,0.125,N/A\n"


def read(tmp_path, content):
    path = tmp_path / "quotes.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["hw", "price"])
    return [(r.text("hw"), r.number("usd_per_hour", r"\$"), r.number("price")) for r in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("ü", "u\u0308").replace("26280", "26\u00a0280"),
        CLEAN + "Total,2.425,26280\n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        "sep=;\nQuotes, autumn;;\n\nHW;USD per hour;Price\nBüro;2,3;26.280\nv100;0,125;\n",
        'hw,usd_per_hour,price\n# list prices\n"Büro" ,$2.30,"26,280"\nv100,.125\n',
        "# Quotes\n\n| hw | usd_per_hour | price |\n|---|--:|---|\n| **Büro** | 2.3 | 26 280 |\n"
        "| v100 | 0.125 | - |\nProse.\n\n| other | table |\n|---|---|\n| x | y |\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [("Büro", 2.3, 26280), ("v100", 0.125, None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("hw,price\n\na,1\nb,cheap\n", "quotes.csv, line 4: in price, 'cheap' is not a number"),
        ("hw;price\na;26.280\n", "line 2: in price, '26.280' could be 26280"),
        ("hw,price\na,26,280\n", "line 2: the row has 3 cells and the header 2"),
        ('hw,price\na,1\n"b,2\nc,3\n', "line 3: .* quote"),
        ("hw,price,Price\na,1,2\n", "line 1: two columns"),
        ("hw,price\na,1e999\n", "too large"),
        ("hw,cost\na,1\n", "no header row with the columns hw, price"),
        ("", "no header row"),
        (b"PK\x03\x04\x00", "workbook"),
        (CLEAN.encode("utf-16-le"), "UTF-16 without a byte order mark"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, content)


def test_only_a_file_that_is_not_unicode_gets_a_note(tmp_path, capsys):
    read(tmp_path, CLEAN)
    assert not capsys.readouterr().err
    read(tmp_path, CLEAN.encode("cp1252"))
    assert "read as Windows-1252" in capsys.readouterr().err


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"1" * (2**20 + 1))
    with pytest.raises(Refusal, match="larger than 1 MB"):
        read_text(tmp_path / "big", max_mb=1)


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_grouped_numbers_need_no_hint(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, None) == cents / 100


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_python_floats_read_back(value):
    assert parse_number(repr(value)) == value


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        *(("19h-20m", 1160), ("1h50", 110), ("15h 1min", 901), ("9h 30 min", 570), ("41m", 41)),
        *(("1,5 Hours", 90), ("1:02:30", 62.5), ("2 days, 3 h", 3060), ("1m30", 1.5)),
    ],
)
def test_durations_are_read_by_their_units(text, minutes):
    assert parse_duration(text) == minutes * 60


@pytest.mark.parametrize("text", ["75.99", "2-3h", "2h-3h", "1:50", "45 images/sec", "1h90", ""])
def test_what_is_no_single_duration_is_an_error(text):
    with pytest.raises(ValueError, match="not a length of time"):
        parse_duration(text)


@given(st.text())
def test_written_text_is_never_a_formula(text):
    _, (cell, number, unknown) = csv.reader(io.StringIO(csv_text("abc", [[text, -1.5, None]])))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert (number, unknown) == ("-1.5", "")


def test_guarded_text_reads_back(tmp_path):
    content = csv_text(["hw", "price"], [["=1+1", 2], ["a;=b", 3]])
    assert content == 'hw,price\n\'=1+1,2\n"a;=b",3\n'
    assert read(tmp_path, content) == [("=1+1", None, 2), ("a;=b", None, 3)]


def test_a_spreadsheets_exponent_follows_a_decimal_comma():
    assert parse_number("1,234E+05") == parse_number("1.234E+05", ",") == 123_400


@given(
    st.text("0123456789.,eE+- '\u0663\u00b2hms:", max_size=12), st.sampled_from([".", ",", None])
)
def test_any_text_is_a_finite_number_with_its_own_digits_or_an_error(text, decimal):
    with suppress(ValueError):
        assert parse_duration(text, 1.0, decimal) >= 0
    try:
        value = parse_number(text, decimal)
    except ValueError:
        return
    assert math.isfinite(value)
    if "e" not in text.lower():
        digits = str(int("".join(filter(str.isdecimal, text)))).strip("0")
        assert f"{abs(value):.11e}"[:13].replace(".", "").strip("0") == digits


@pytest.mark.parametrize(
    "sound", ["1743429909.5", "2025-03-31T14:05:09+02:00", "31/03/25 2:05 pm", "20250331T140509"]
)
@given(data=st.data())
def test_a_damaged_timestamp_is_of_our_times_or_refused(sound, data):
    rows = [Row(Table(Path("log.csv"), 1, ["time"], ","), 2, [])]
    assert unix_times(rows, [sound], "time")[0] == pytest.approx(1743429909, abs=86400)
    with suppress(Refusal):
        (moment,) = unix_times(rows, [decode(data.draw(damaged(sound)))[0]], "time")
        assert 9e8 < moment < 1e10
