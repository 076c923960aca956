"""No record vanishes uncounted."""

import io

import numpy as np
import pytest

from oddkit.errors import InputError

HEADER = "name,town,age,pay\n"
LINES = [f"P{n} Li,{['Hull', 'York'][n % 2]},{30 + n % 7},{1000 + n * n}.5\n" for n in range(40)]
ROWS = "".join(LINES)
PAY = [1000.5 + n * n for n in range(40)]


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("rows", [(3,), (3, 4), (3, 30), (3, 4, 5), (38, 39), (0, 7, 8, 20)])
def test_ditto_marks_swallow_no_rows(read, separator, rows):
    lines = [line.split(",") for line in [HEADER, *LINES]]
    for row in rows:
        lines[row + 1][1] = '"'
    table = read("".join(map(separator.join, lines)))
    assert table.values["pay"].tolist() == PAY
    assert table.text(rows, "town") == ['"'] * len(rows)
    assert table.places.tolist() == list(range(2, 42))


@pytest.mark.parametrize("later", ["", '12" Single', '"Heroes" again'])
def test_a_quote_left_open_in_a_file_with_tabs_is_text(read, later):
    text = (HEADER + ROWS).replace("P5 Li", '"Untitled').replace("P9 Li", later)
    table = read(text.replace(",", "\t"))
    assert table.values["pay"].tolist() == PAY
    assert table.values["name"][5] == '"Untitled'


def test_two_inch_marks_that_look_like_one_field_swallow_no_rows(read):
    text = (HEADER + ROWS).replace("P5 Li", '"Big pipe').replace("P9 Li", 'Pipe 5"')
    assert read(text).values["pay"].tolist() == PAY


def test_a_cell_of_several_lines_with_commas_stays_one(read):
    address = "Flat 2, Mill Lane, Hull\nEast Riding, England, UK"
    table = read((HEADER + ROWS).replace("P5 Li,York", f'P5 Li,"{address}"'))
    assert (len(table), table.values["town"][5]) == (40, address)


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("sparse", ["Q{},,,7.5\n", ",,31,\n", ",Hull,{},\n"])
@pytest.mark.parametrize("count", [1, 5, 200])
def test_a_sparse_start_is_kept(read, header, sparse, count):
    assert len(read(header + "".join(map(sparse.format, range(count))) + ROWS)) == count + 40


@pytest.mark.parametrize("count", [1, 5, 200])
def test_a_start_of_names_alone_is_kept(read, count):
    start = "".join(f"Ann {chr(65 + n % 26)}ow{'e' * (n // 26)},Leeds,,\n" for n in range(count))
    table = read(HEADER + start + ROWS)
    assert (list(table.values), len(table)) == (["name", "town", "age", "pay"], count + 40)


@pytest.mark.parametrize(
    "last",
    [
        "Max,,52,90000",
        "Min,Hull,,",
        "Total,York,33,1200.5",
        "Total Care Ltd,,,90000",
        "Count,,,7",
        "Mary Ann Smith,,,",
        "#7,Hull,31,1000",
        "#N/A,,,",
    ],
)
def test_a_label_alone_does_not_make_a_summary(read, last):
    table = read(f"{HEADER}{ROWS}{last}\n")
    assert (len(table), table.notes) == (41, [])


@pytest.mark.parametrize(
    "below",
    [
        f"Max,,36,{max(PAY)}\n",
        f"Mean,,,{np.mean(PAY):.1f}\nStd,,,7\n",
        "\nTotal,,,123\n",
        f"Total,York,,{sum(PAY) + 99}\n",
        "Total:,,,250000\n",
        "Source: payroll\nPrinted on Monday\n",
        "These figures are provisional until audited,,,\n",
        "\nTown,People\nHull,20\nYork,20\n",
    ],
)
def test_what_is_skipped_is_counted_and_can_be_kept(read, below):
    table, lines = read(HEADER + ROWS + below), len(below.strip().splitlines())
    assert table.values["pay"].tolist() == PAY
    assert ("line 4" if lines == 1 else f"{lines} lines (4") in table.notes[0]
    assert len(read(HEADER + ROWS + below, all_rows=True)) == 40 + lines


@pytest.mark.parametrize("gap", ["\n", ",,,,,\n", "\n\nTravel\n"])
def test_of_two_tables_the_longer_is_read_and_the_other_counted(read, gap):
    trips = "name,day,place,mode,nights,cost\n" + "".join(
        f"P{n} Li,2024-05-{n + 10},Rome,rail,{n},{n}.5\n" for n in range(12)
    )
    table = read(HEADER + ROWS + gap + trips)
    assert table.values["pay"].tolist() == PAY
    assert "of 40 rows" in table.notes[0] and "--header-row" in table.notes[0]
    assert len(read(HEADER + ROWS + gap + trips, header_row=42 + gap.count("\n"))) == 12
    table = read(trips + gap + HEADER + ROWS)
    assert table.values["pay"].tolist() == PAY
    assert "skipped 13 lines (1 to 13)" in table.notes[0]


def test_blank_lines_between_groups_make_no_second_table(read):
    groups = "\n".join(["".join(LINES[:20]), "Al Ek,Leeds,n/a,pending\n" + "".join(LINES[20:])])
    assert len(read(HEADER + groups)) == 41


@pytest.mark.parametrize(
    "comment", ["# probe replaced", "#second shift", "# a, b, c, d, e, f", "#"]
)
def test_comment_lines_are_skipped_and_counted(read, comment):
    table = read(HEADER + f"{comment}\n".join([LINES[0], "".join(LINES[1:9]), "".join(LINES[9:])]))
    assert table.values["pay"].tolist() == PAY
    assert table.notes[0].startswith("Skipped 2 lines (3, 12): comments")


@pytest.mark.parametrize("start", ["", "\ufeff", "Payroll\n\n", "\ufeff# made by cron\n"])
def test_files_joined_end_to_end(read, start):
    table = read("".join(start + HEADER + "".join(LINES[n : n + 20]) for n in (0, 20)))
    assert table.values["pay"].tolist() == PAY
    assert "the header again" in table.notes[-1]


def test_joined_files_with_their_columns_in_another_order_are_refused(read):
    with pytest.raises(InputError, match="line 42 has the column names again in another order"):
        read(HEADER + ROWS + "town,name,pay,age\nHull,Al,5.5,40\n")


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["", "a b c", "Made on Monday by the logger", "Run 7\na b c"])
@pytest.mark.parametrize("form", ["%.18e", "%8.2f"])
def test_what_numpy_saves(read, delimiter, header, form):
    X = np.random.default_rng(0).normal(size=(30, 3)).round(2)
    np.savetxt(
        text := io.StringIO(),
        X,
        form,
        delimiter,
        header=header.replace("a b c", delimiter.join("abc")),
    )
    table = read(text.getvalue())
    np.testing.assert_array_equal(table.values, X)
    assert table.values.columns[0] == ("a" if "a b c" in header else "column 1")


@pytest.mark.parametrize("separator", ";, \t")
def test_row_names_as_r_writes_them(read, separator):
    lines = ['"a"|"b"', *(f'"site {n}"|{n}.5|{n % 3}' for n in range(9))]
    table = read("\n".join(lines).replace("|", separator))
    assert table.values.iloc[1].to_dict() == {"column 1": "site 1", "a": 1.5, "b": 1}


def test_separators_within_quotes_do_not_count(read):
    lines = ['"task","tags","pay"', *(f'"T{n}","quick;easy;paid","{n}.11"' for n in range(300))]
    assert read("\n".join(lines)).values["pay"][1] == 1.11


def test_a_title_wider_than_its_table(read):
    rows = "".join(f"{4000 - n}.00,{n}.7\n" for n in range(20))
    table = read("New dataset,Sample 7 taken on Monday, March 4 2024\ncm-1,%T\n" + rows)
    assert (list(table.values), len(table)) == (["cm-1", "%T"], 20)
