"""A table is the same however it is cut, and what its head leaves open is settled by the rest."""

import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from oddkit.errors import InputError
from oddkit.tables import open_table, read_table
from oddkit.tables.reading import limits, reader

COUNT = 6000


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_BYTES", 2**14)
        patch.setattr(reader, "ON_DISK_FROM_BYTES", 2**16)
        yield


def ledger():
    """A long file with something of everything, and the amounts of its records."""
    lines, amounts = ["Ledger 2024", "", "key,shop,amount,note"], []
    for n in range(COUNT):
        amounts.append(n % 97 + (0.5 if n > 3000 else 0))
        note = '"two, or\nmore ""lines"""' if n % 11 == 0 else ""
        lines.append(f"k{n},{['north', 'south'][n % 2]},{amounts[-1]},{note}")
        if n % 1500 == 1499:
            lines += [f"Subtotal,,{sum(amounts[-1500:])},", "# checked", "", lines[2]]
    lines[4000] = lines[4000].replace(",n", ", N").replace(",s", ", S")
    return "\n".join([*lines, f"Total,,{sum(amounts)},", "Source: finance"]), amounts


def test_batches_are_the_rows_of_the_whole_table(tmp_path):
    text, amounts = ledger()
    (path := tmp_path / "ledger.csv").write_text(text, "utf-8")
    whole = read_table(path)
    with open_table(path) as table:
        batches = list(table.batches())
        assert table.notes == whole.notes
        assert abs(table.estimated_rows / COUNT - 1) < 0.2
        sample = table.sample(500)
    path.unlink()
    assert whole.values["amount"].tolist() == amounts
    lines = text.splitlines()
    assert [lines[place - 1].split(",")[0] for place in whole.places] == whole.values[
        "key"
    ].tolist()
    assert whole.text([5999, 11], "note") == ["", 'two, or\nmore "lines"']
    assert len(batches) > 5 and batches[-1].progress == 1
    assert [each.start for each in batches] == np.cumsum([0, *map(len, batches[:-1])]).tolist()
    joined = pd.concat([each.frame for each in batches], ignore_index=True)
    pd.testing.assert_frame_equal(joined, whole.frame)
    assert 400 < len(sample) < 600 and sample.places[-1] > COUNT
    assert sum("Skipped 5 lines" in note and "totals" in note for note in whole.notes) == 1


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("usual", "last", "first"),
    [
        ("1.234", "1,5", 1234),
        ("1,234", "1.5", 1234),
        ("1,234", "1,5", 1.234),
        ("01/02/2024", "13/02/2024", pd.Timestamp("2024-02-01")),
        ("01/02/2024", "01/13/2024", pd.Timestamp("2024-01-02")),
    ],
)
def test_the_last_row_settles_what_the_others_leave_open(
    tmp_path, monkeypatch, piped, usual, last, first
):
    content = ("town;x\n" + f"Hull;{usual}\n" * COUNT + f"Köln;{last}\n").encode("cp1252")
    (tmp_path / "t.csv").write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with open_table("-" if piped else tmp_path / "t.csv") as table:
        batches = list(table.batches())
    assert batches[0].values["x"][0] == first
    assert batches[-1].values["town"].iloc[-1] == "Köln"


def test_a_doubt_that_nothing_settles_names_its_line(read):
    with pytest.raises(InputError, match=r"line 4002, column 'x', '1,234'.*--decimal"):
        read("town;x\n" + "Hull;12\n" * 4000 + "Hull;1,234\n" + "Hull;12\n" * 4000)


def test_columns_that_begin_late_or_change_are_judged_by_the_whole_file(read):
    lines = [
        f"{n if n < 900 else f'C-{n}'},{'$7.5' * (n == 4321)},{-9999 if n % 1999 == 5 else n % 50},"
        for n in range(COUNT)
    ]
    table = read("\n".join(["invoice,refund,level,", *lines]))
    assert {name: each.kind for name, each in table.formats.items()} == {
        "invoice": "text",
        "refund": "number",
        "level": "number",
    }
    assert table.values["refund"].dropna().to_dict() == {4321: 7.5}
    assert table.formats["level"].codes == (-9999,)


def test_a_fault_far_down_names_its_line(read):
    with pytest.raises(InputError, match="line 9002 has more fields"):
        read("a,b\n" + "1.5,2\n" * 9000 + "1,2,3\n" + "1.5,2\n" * 9000)


@given(
    notes=st.lists(st.text(' ,"\nab', max_size=9), min_size=3, max_size=8),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
@example(notes=["\n", "", ",\n\n"], quoting=csv.QUOTE_MINIMAL, line_end="\n")
@settings(max_examples=12)
def test_no_block_ends_within_a_quoted_cell(read, notes, quoting, line_end):
    notes = notes * (3000 // len(notes))
    writer = csv.writer(text := io.StringIO(), quoting=quoting, lineterminator=line_end)
    writer.writerows(
        [["key", "note", "value"], *([f"k{n}", x, n / 4] for n, x in enumerate(notes))]
    )
    table = read(text.getvalue())
    assert table.original["note"].tolist() == notes
    assert table.values["value"].tolist() == [n / 4 for n in range(len(notes))]


def test_a_long_parquet_file_keeps_its_columns(read):
    months = pd.period_range("1500-01", periods=COUNT, freq="M")
    frame = pd.DataFrame({"Month ": months, "side": pd.Categorical(["n", "s"] * (COUNT // 2))})
    table = read(frame.assign(x=np.arange(COUNT) / 4).to_parquet(row_group_size=1000))
    pd.testing.assert_frame_equal(table.arrow.to_pandas()[list(frame)], frame)
    assert table.text([COUNT - 1], "Month") == ["1999-12"]


def test_running_out_of_memory_gives_a_message(read, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(reader, "parse_column", fail)
    with pytest.raises(InputError, match=r"table\.csv: .*memory"):
        read("a,b\n1,2\n")
