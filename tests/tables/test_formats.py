import datetime
import decimal
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddkit.errors import InputError
from oddkit.tables import Preparation, read_table
from oddkit.tables.reading import limits

ROWS = [["name", "amount"], ["a", 1.234], ["b", 2.5], ["c", 40]]


def workbook(cells=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for place, value in dict(cells).items():
            sheet[place] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_parts(content, **parts):
    """The workbook with the parts whose names end like a keyword replaced or added."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        files = {name: old.read(name) for name in old.namelist()}
    files |= {"xl/sharedStrings.xml": parts["texts"]} if "texts" in parts else {}
    files["xl/worksheets/sheet1.xml"] = parts["sheet"]
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in files.items():
            new.writestr(name, data)
    return file.getvalue()


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def test_a_workbook_with_a_title_a_margin_and_a_total(read):
    rows = [[], [None, "Claims"], [], *([None, *row] for row in ROWS), [None, "Total", 43.734]]
    table = read(workbook(Claims=rows))
    assert table.frame.to_dict("list") == {"name": list("abc"), "amount": [1.234, 2.5, 40]}
    assert table.original["amount"].tolist() == ["1.234", "2.5", "40"]
    assert (table.place_word, table.places.tolist()) == ("row", [5, 6, 7])


def test_a_workbook_keeps_its_types(read):
    moment, clock = datetime.datetime(2024, 1, 2, 3, 4, 5), datetime.time(9, 30)
    row = [
        moment,
        moment.date(),
        clock,
        datetime.timedelta(hours=30),
        True,
        0.1 + 0.7,
        123456789012,
    ]
    frame = read(workbook(Sheet=[list("abcdefg"), row, row])).frame
    times = [pd.Timedelta("9.5h"), pd.Timedelta("30h")]
    assert frame.iloc[0].tolist() == [moment, pd.Timestamp("2024-01-02"), *times, *row[4:]]


def test_stored_numbers_are_not_read_with_the_habits_of_text(read):
    rows = [["x", "y"], [1.234, 5.678], ["1.234,5", 1.111], ["7,5", 2.222], ["#DIV/0!", 3.333]]
    table = read(workbook(Sheet=rows))
    np.testing.assert_array_equal(table.frame["x"], [1.234, 1234.5, 7.5, np.nan])
    assert table.frame["y"].tolist() == [5.678, 1.111, 2.222, 3.333]
    assert table.original["x"][3] == "#DIV/0!"


def test_choosing_a_sheet(read):
    content = workbook(Notes=[["Read me"]], Empty=[], May=ROWS, June=[*ROWS, ["d", 7]])
    table = read(content)
    assert len(table.frame) == 3
    assert "Read sheet 'May', not 'Notes', 'June'" in table.notes[0]
    assert len(read(content, sheet="june").frame) == 4
    with pytest.raises(InputError, match=r"no sheet 'Jun'\. Did you mean 'June'"):
        read(content, sheet="Jun")


def test_parquet_keeps_its_types_and_reads_text_like_any_other(read):
    columns = {
        "count": pa.array([1, None, 3], pa.int8()),
        "price": [decimal.Decimal("1.50"), decimal.Decimal("2.25"), None],
        "text": ["1,200.5", "n/a", "3"],
        "city": pa.array(["Oslo", None, "Rome"]).dictionary_encode(),
        "when": pa.array([0, 3600, None], pa.timestamp("s", "Europe/Oslo")),
        "flag": [True, None, False],
        "raw": [b"\xff", b"a", None],
        "list": [[1], [], None],
    }
    table = read(parquet(pa.table(columns)))
    np.testing.assert_array_equal(
        table.frame[["count", "price", "text"]],
        [[1, 1.5, 1200.5], [np.nan, 2.25, np.nan], [3, np.nan, 3]],
    )
    assert table.frame["when"][1] == pd.Timestamp("1970-01-01 01:00")
    assert table.frame["city"].isna().tolist() == [False, True, False]
    assert table.original["text"].tolist() == columns["text"]
    assert "'list'" in table.notes[0]
    assert np.isfinite(Preparation().fit_transform(table)).all()


@pytest.mark.parametrize(
    "content", [workbook(Sheet=ROWS), parquet(pa.table({"x": [1.5, 2], "y": ["a", "b"]}))], ids="xp"
)
def test_a_damaged_file_gives_a_message_or_a_table(read, content):
    with pytest.raises(InputError, match="damaged"):
        read(content[: len(content) // 2])
    rng = np.random.default_rng(0)
    for position in rng.integers(4, len(content), 100):
        try:
            assert read(content[:position] + b"\xf7" + content[position + 1 :]).frame.size
        except InputError as error:
            assert "table.csv: " in str(error)


def test_a_file_past_the_size_limit(tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        read_table(path)


def test_too_many_columns_or_cells(read):
    with pytest.raises(InputError, match="30,001 columns, and the limit is 20,000"):
        read("a," * 30_000 + "\n" + "1," * 30_000)
    with pytest.raises(InputError, match="cells"):
        read("a,b\n" + "1,2\n" * 100_000 + "," * 10_000)


def test_a_gzip_file_that_expands_hugely(read):
    with pytest.raises(InputError, match="expand"):
        read(gzip.compress(b"1,2\n" * 2**20) * 2000)


def test_a_workbook_that_expands_hugely(read, monkeypatch):
    with pytest.raises(InputError, match="1,048,576 rows × 16,384 columns"):
        read(workbook({"XFD1048576": 1}, Sheet=ROWS))
    cells = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 20_000))
    texts = f"<sst><si><t>{'x' * 30_000}</t></si></sst>"
    with pytest.raises(InputError, match="expand"):
        read(with_parts(workbook(Sheet=ROWS), sheet=cells, texts=texts))
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 2**20)
    with pytest.raises(InputError, match="expand"):
        read(with_parts(workbook(Sheet=ROWS), sheet=" " * 2**23))


def test_a_parquet_file_that_expands_hugely(read):
    texts = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int8), ["x" * 100_000])
    with pytest.raises(InputError, match="expand"):
        read(parquet(pa.table({"x": texts}), store_schema=False, write_statistics=False))
    nothing = pa.nulls(2_000_000)
    with pytest.raises(InputError, match="expand"):
        read(parquet(pa.table(dict.fromkeys("abcdefghijkl", nothing))))
