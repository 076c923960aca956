"""Parquet, workbooks and ARFF know their types."""

import datetime
import io
import struct
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from oddkit.data import load_file
from oddkit.errors import InputError
from oddkit.tables import Format, Preparation, read_table
from oddkit.tables.reading import limits


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(rows, formats=(), merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for column, number_format in dict(formats).items():
        for cell in book.active[column]:
            cell.number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_parquet_keeps_exact_ids_codes_and_its_own_columns(read):
    given = pa.table(
        {
            "order": pa.array(
                [Decimal(202401010000000001 + n) for n in range(9)], pa.decimal128(38)
            ),
            "huge": pa.array([Decimal(10**25 + n) for n in range(9)], pa.decimal128(38)),
            "gappy": pa.array([None, *(2**60 + n for n in range(8))]),
            "zip": [f"0865{n}" for n in range(9)],
            "part": [f"5{n}E5" for n in range(9)],
            "account": [f"1079636486107963648{n}" for n in range(9)],
            "price": [Decimal(f"{n}.07") for n in range(9)],
            "at": pa.array(range(9), pa.timestamp("us", "Asia/Tokyo")),
            "opens": [datetime.time(n, 30, 0, 500) for n in range(9)],
            "where": [{"x": n + 0.5, "tags": ["a"] * n} for n in range(9)],
        }
    )
    table = read(parquet(given))
    assert table.arrow.equals(given)
    assert table.values.nunique().tolist() == [9, 9, 8, *[9] * 7]
    assert table.values.loc[1, ["zip", "part", "price", "where.x"]].tolist() == [
        "08651",
        "51E5",
        1.07,
        1.5,
    ]
    assert table.values["opens"][1] == pd.Timedelta("01:30:00.0005")
    assert table.text([0], "at") == ["1970-01-01 09:00:00+09:00"]


def test_what_pandas_stores_in_parquet(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2020-01", periods=30, freq="M"),
            "quarter": pd.period_range("2020Q1", periods=30, freq="Q"),
            "wait": pd.to_timedelta(rng.integers(-999, 999, 30), "ms"),
            "port": pd.Categorical(rng.choice([22, 80, 443], 30)),
            "band": pd.interval_range(0, 3).take(rng.integers(3, size=30)),
            "count": pd.array([None, *rng.integers(0, 9, 29)], "Int32"),
        },
        index=rng.choice(10**6, 30),
    )
    table = read(frame.to_parquet())
    assert (
        table.values.loc[1, ["month", "quarter"]].tolist()
        == pd.to_datetime(["2020-02", "2020-04"]).tolist()
    )
    assert table.text([1], "quarter") == ["2020Q2"]
    assert table.values["wait"].tolist() == frame["wait"].tolist()
    kinds = [column.kind for column in Preparation().fit(table).columns]
    assert kinds == ["date", "date", "time", "category", "category", "number", "identifier"]
    assert table.arrow.schema.pandas_metadata["index_columns"] == ["__index_level_0__"]


def test_the_intervals_and_endless_dates_of_a_database():
    waits = pa.array([(0, 3, 10**9), (1, -1, 0), None], pa.month_day_nano_interval())
    table = read_table(
        pa.table({"wait": waits, "until": pa.array([0, 1, 2**63 - 1], pa.timestamp("us"))})
    )
    np.testing.assert_array_equal(
        table.values["wait"].dt.total_seconds(), [259_201, 29 * 86_400, np.nan]
    )
    assert table.text([2], "until") != [""]


def test_the_far_dates_of_spark(read):
    dates = pa.table({"until": [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)]})
    table = read(parquet(dates, use_deprecated_int96_timestamps=True, store_schema=False))
    assert table.values["until"].dt.year.tolist() == [9999, 1]


@pytest.mark.parametrize("wrap", [pa.FixedShapeTensorArray.from_numpy_ndarray, lambda X: list(X)])
def test_a_column_of_vectors_stays_float32_and_is_held_once(read, wrap, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 200)
    X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    table = read(content := parquet(pa.table({"n": range(20), "v": wrap(X)}), row_group_size=7))
    assert table.arrow.equals(pq.read_table(io.BytesIO(content)))
    assert table.arrow["v"].chunk(0).buffers()[-1].address == table.vectors["v"].ctypes.data
    assert list(table.values) == ["n", "v[0]", "v[1]", "v[2]"]
    assert table.vectors["v"].dtype == np.float32
    np.testing.assert_array_equal(Preparation("none").fit_transform(table), X)


def test_durations_in_a_workbook_keep_their_sign_and_milliseconds(read):
    seconds = [-5400, 0.019, 0.45, 108_000, 60]
    rows = [["job", "took"], *(["a", each / 86_400] for each in seconds)]
    table = read(workbook(rows, {"B": "[h]:mm:ss.000"}))
    assert table.values["took"].dt.total_seconds().tolist() == seconds


def test_merged_cells_are_filled_down(read):
    rows = [["Sales"], ["region", "sales"], ["north", 1.5], [None, 2], ["south", 3], [None, 4]]
    table = read(workbook([*rows, [None, 5]], merged=["A1:B1", "A3:A4", "A5:A6"]))
    assert table.frame["region"].fillna("").tolist() == ["north", "north", "south", "south", ""]


def test_number_formats_of_a_workbook(read):
    rows = [["rate", "zip", "label"], [0.12, 8654, 0.12], [0.07, 12345, 0.5], [1.23456, 501, 3]]
    content = workbook(rows, {"A": "0.0%;[Red]-0.0%", "B": "00000", "C": '0.00"%"'})
    table = read(content)
    assert table.values["rate"].tolist() == [12, 7, 123.456]
    assert table.values["label"].tolist() == [0.12, 0.5, 3]
    assert table.original.iloc[0].tolist() == ["12%", "08654", "0.12"]
    assert read(content, Preparation(kinds={"rate": "number"}).formats).values["rate"][0] == 12
    as_version_1 = read(content, {"rate": Format("number")})
    np.testing.assert_allclose(as_version_1.values["rate"], [0.12, 0.07, 1.23456])


def test_formulas_without_values_are_named(read):
    table = read(workbook([["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]))
    assert table.notes[0].startswith("2 formulas (B2, B3) have no stored value")


def test_a_sheet_may_be_anywhere_in_its_workbook(read):
    with zipfile.ZipFile(io.BytesIO(workbook([["a", "b"], [1, 0.5]], {"B": "0%"}))) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    moved = {n.replace("worksheets/", ""): c.replace(b"worksheets/", b"") for n, c in parts.items()}
    assert read(zipped(moved)).frame.to_dict("list") == {"a": [1], "b": [50]}


def ods(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = f"""<office:document-content {spaces}><office:body><office:spreadsheet>
        <table:table table:name="S">{body}</table:table>
        </office:spreadsheet></office:body></office:document-content>"""
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def ods_cell(kind, value, more=""):
    stored = "" if kind == "string" else f'office:value="{value}"'
    return (
        f'<table:table-cell office:value-type="{kind}" {stored} {more}>'
        f"<text:p>{value}</text:p></table:table-cell>"
    )


def test_an_opendocument_spreadsheet(read):
    header = ods_cell("string", "region") + ods_cell("string", "rate")
    north = ods_cell("string", "north", 'table:number-rows-spanned="2"')
    rows = [
        north + ods_cell("percentage", 0.12),
        "<table:covered-table-cell/>" + ods_cell("percentage", 0.5),
    ]
    assert read(ods(header, *rows)).frame.to_dict("list") == {
        "region": ["north"] * 2,
        "rate": [12, 50],
    }
    with pytest.raises(InputError, match="limit"):
        read(ods(header, ods_cell("float", 1, 'table:number-columns-repeated="999999999"')))


def xlsb(rows):
    """A binary workbook whose second column is formatted as percentages."""

    def record(kind, content=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(content)])
            + content
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", number) + bytes(13))
        for column, value in enumerate(row):
            start = struct.pack("<II", column, column)
            sheet += (
                record(6, start + text(value))
                if isinstance(value, str)
                else record(5, start + struct.pack("<d", value))
            )
    styles = [record(47, struct.pack("<HH", 0, number) + bytes(12)) for number in (0, 9)]
    links = '<Relationships xmlns="r"><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    return zipped(
        {
            "_rels/.rels": links.format(kinds + "officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(131)
            + record(143)
            + record(156, bytes(8) + text("r1") + text("S"))
            + record(144)
            + record(157, bytes(26))
            + record(132),
            "xl/_rels/workbook.bin.rels": links.format(
                kinds + "worksheet", "worksheets/sheet1.bin"
            ),
            "xl/styles.bin": record(617, struct.pack("<I", 2)) + b"".join(styles) + record(618),
            "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
        }
    )


def test_a_workbook_of_before_2007(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    sheet.write(0, 0, "region")
    sheet.write_merge(1, 2, 0, 0, "north")
    for row, value in enumerate(["rate", 0.12, 0.5]):
        sheet.write(row, 1, value, xlwt.easyxf(num_format_str="0%"))
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).frame.to_dict("list") == {
        "region": ["north"] * 2,
        "rate": [12, 50],
    }


def test_a_binary_workbook(read):
    table = read(xlsb([["amount", "rate"], [1.5, 0.12], [2.5, 0.5]]))
    assert table.frame.to_dict("list") == {"amount": [1.5, 2.5], "rate": [12, 50]}


ARFF = (
    "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute outlier {no,yes}\n@data\n"
)


@pytest.mark.parametrize(
    "content",
    [
        ARFF + "1,\t2,\t'no'\n0,\t4,\t\"no\"\n5,\t6,\t'yes'\n",
        ARFF + "1 2 no\n0,4,no % checked, twice\n5,6,yes,\n",
        ARFF + "1,2,no,{2}\n0,4,no\n5,6,yes {0.5}\n",
        ARFF + "{0 1, 1 2}\n{1 4}, {3}\n{0 5, 1 6, 2 yes}\n",
        ("% Jörg\n" + ARFF.upper() + "1,2,NO\n0,4,NO\n5,6,YES\n").encode("latin-1"),
    ],
)
def test_arff_as_weka_defines_it(tmp_path, content):
    (tmp_path / "t.arff").write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset = load_file(tmp_path / "t.arff")
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1, 2], [0, 4], [5, 6]], [0, 0, 1])


def test_arff_has_its_declared_types_and_its_label_is_no_feature(read, tmp_path):
    head = "@relation r\n@attribute id numeric\n@attribute port {1,2,80,443}\n"
    head += "@attribute 'the day' date \"dd/MM/yyyy 'at' HH\"\n@attribute kind {ok,odd}\n@data\n"
    rows = [
        f"{n * n},{[1, 2, 80, 443][n % 4]},'0{n % 9 + 1}/02/2020 at 07',{'ok' if n else 'odd'}\n"
        for n in range(20)
    ]
    table = read(head + "".join(rows))
    assert table.values["the day"][0] == pd.Timestamp("2020-02-01 07:00")
    used = {column.name: column.kind for column in Preparation().fit(table).used}
    assert used == {"port": "category", "the day": "date"}
    (tmp_path / "t.arff").write_text(head + "".join(rows), "utf-8")
    X = load_file(tmp_path / "t.arff", anomaly="odd").X
    assert {column.name: column.kind for column in Preparation().fit(X).columns} == used
