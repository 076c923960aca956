"""The cell that is hard to read is often the one that is looked for."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import oddkit
from oddkit.tables import Format, Preparation, read_table

NAN = np.nan


def odd_cells(table):
    return [(each.kind, each.unit, each.rows.tolist(), each.written) for each in table.odd_cells]


@pytest.mark.parametrize(
    ("form", "cell", "value", "kind"),
    [
        ("{}", ">300", 300, None),
        ("{}", "< 0.5", 0.5, None),
        ("{}", "≥1,000", 1000, None),
        ("{}", "<=-4", -4, None),
        ("{}", "~40", 40, None),
        ("{}", "300+", 300, None),
        ("{}", "35.0 H", 35, None),
        ("{}", "35.0H", 35, None),
        ("{}", "2.1 (L)", 2.1, None),
        ("{}", "35.5**", 35.5, None),
        ("{}", "35 [2]", 35, None),
        ("{}", "3k", 3000, None),
        ("{}", "1.5 million", 1.5e6, None),
        ("{}", "12 boxes", 12, "unit"),
        ("{}", "500 g", 500, "unit"),
        ("{} mg/dL", ">400 mg/dL H", 400, None),
        ("{} mg/dL", "5.5 mmol/L", 5.5, "unit"),
        ("${}K", "$45M", 45_000, None),
        ("${}K", "$950", 0.95, None),
        ("${}K", "-$1.2B", -1_200_000, None),
        ("£{}m", "£2bn", 2000, None),
        ("${}", "$4.5m", 4.5e6, None),
        ("{} €", "2 Mio. €", 2e6, None),
        ("{} €", "45 k€", 45_000, None),
        ("${}", "12 USD", 12, None),
        ("${}", "€12", 12, "unit"),
        ("{} K", "295", 295, None),
        ("{} MB", "48 GB", 48_000, "converted"),
        ("{}MB", "512kb", 0.512, "converted"),
        ("{} MiB", "2 GiB", 2048, "converted"),
        ("{} kg", "154 lbs", 69.85322498, "converted"),
        ("{} kg", "70", 70, None),
        ("{} m", "5M", 5, None),
        ("{} cm", "1.8 m", 180, "converted"),
        ("{} ms", "2.5 s", 2500, "converted"),
        ("{} min", "2 hours", 120, "converted"),
        ("{} mW", "1 MW", 1e9, "converted"),
        ("{} °C", "212 °F", 100, "converted"),
        ("{}°F", "37°C", 98.6, "converted"),
        ("{} l", "3 gal", 3, "unit"),
        ("{} kg", "3 km", 3, "unit"),
        ("{} kg", "3 €", 3, "unit"),
    ],
)
def test_an_odd_number_is_read_in_the_unit_of_its_column(read_column, form, cell, value, kind):
    table = read_column([*(form.format(n + 0.5) for n in range(20)), cell])
    np.testing.assert_allclose(table.values["x"], [*np.arange(20) + 0.5, value])
    assert [each.kind for each in table.odd_cells] == [kind] * bool(kind)


def test_flags_on_most_cells_are_no_unit(read_column):
    table = read_column([f"{n}.5 {'HHL'[n % 3]}" for n in range(30)])
    assert table.values["x"].tolist() == [n + 0.5 for n in range(30)]
    assert (table.formats["x"].suffix, table.notes) == ("", [])


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("-7:30:00", -27_000),
        ("-0:00:01.5", -1.5),
        ("9 days 00:00:01", 777_601),
        ("-1 days +23:00:00", -3600),
        ("1 day, 2:00:00", 93_600),
        ("PT1H30M", 5400),
        ("-P1DT0.25S", -86_400.25),
        ("1h 30m", 5400),
        ("7:75", NAN),
    ],
)
def test_durations_keep_their_sign_and_fractions(read_column, cell, seconds):
    durations = read_column([*(f"{hour}:30:00" for hour in range(20)), cell]).values["x"]
    np.testing.assert_array_equal(durations.dt.total_seconds()[20], seconds)


def test_one_date_with_two_readings_among_plain_ones_is_unreadable(read_column):
    table = read_column(["2024-01-15"] * 30 + ["01/02/2024"])
    assert odd_cells(table) == [("unreadable", "", [30], ["01/02/2024"])]


@pytest.mark.parametrize("as_frame", [False, True])
def test_each_unreadable_cell_is_kept_and_a_gap_is_not(read_column, as_frame):
    cells = [*map(str, range(30)), "12O0", "n/a", "see note", ""]
    table = read_table(pd.DataFrame({"x": cells})) if as_frame else read_column(cells)
    assert odd_cells(table) == [("unreadable", "", [30, 32], ["12O0", "see note"])]
    assert odd_cells(table.take([32, 0])) == [("unreadable", "", [0], ["see note"])]
    assert table.remarks == [] and "2 cells could not be read" in table.notes[0]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "code", "repeats", "is_code"),
    [
        (RNG.normal(15, 5, 200), -9999, 30, True),
        (RNG.normal(15, 5, 200), -999.9, 400, True),
        (np.append(RNG.normal(15, 5, 200), -1e6), -999, 5, True),
        (RNG.lognormal(10, 1, 200), -999, 5, True),
        (RNG.integers(1, 6, 200), 99, 9, True),
        (RNG.normal(15, 5, 200), -9999, 1, False),
        (RNG.normal(0, 2000, 200), -999, 5, False),
        (RNG.uniform(5, 2000, 200), 999, 20, False),
        (RNG.integers(18, 80, 200), 99, 3, False),
        (np.append(RNG.uniform(5, 20, 900), [899, 949, 1099]), 999, 3, False),
    ],
)
def test_a_repeated_code_is_a_gap_where_no_measurement_reaches(values, code, repeats, is_code):
    table = read_table(pd.DataFrame({"x": np.append(values, [code] * repeats)}))
    assert table.values["x"].isna().sum() == repeats * is_code
    assert [(each.kind, len(each.rows)) for each in table.odd_cells] == [
        ("code", repeats)
    ] * is_code


def test_codes_of_the_user_are_plain_gaps_in_any_column(read):
    text = "age,town,day\n" + "".join(f"{20 + n},Hull,2024-01-{n + 10}\n" for n in range(9))
    text += "-1.0,Refused,1900-01-01\nrefused,-1,2024-01-05\n"
    table = read(text, missing=[-1, "REFUSED", "1900-01-01"])
    assert table.values.isna().sum().tolist() == [2, 2, 1]
    assert table.notes == []
    later = read("age,town,day\n-1,refused,2024-02-01\n", Preparation().fit(table).formats)
    assert later.values["age"].isna().all()


@pytest.mark.parametrize(
    "other", ["192.168.227.{}", "1,2,{}", "1.2.{}", "Flat 3,{} b", "{}.234.567.890.x"]
)
def test_only_numbers_speak_on_the_decimal_mark(read, other):
    lines = [f"{other.format(100 + n)}\t{n % 9 + 1}.634\n" for n in range(0, 150, 3)]
    assert read("host\tseconds\n" + "".join(lines)).values["seconds"][0] == 1.634


def test_one_slip_does_not_make_thousands_of_a_column(read_column):
    assert read_column(["4.634"] * 30 + ["4,6"]).values["x"].tolist() == [4.634] * 30 + [4.6]


TRAINING = "rate,weight,amount,day,level\n" + "".join(
    f"0.{n + 10},{60 + n}.5 kg,{n}.25,{n % 15 + 13}/01/2024,{-9999 if n % 9 == 0 else n}\n"
    for n in range(40)
)
COMPANY = ["", '1,5 lb,"1,5",01/13/2024,-9999\n' * 3, "0.1,60 kg,2.5,13/01/2024,3\n" * 3]


@pytest.mark.parametrize("others", COMPANY)
def test_stored_formats_read_a_cell_alike_in_any_company(read, others):
    stored = json.dumps({name: asdict(each) for name, each in read(TRAINING).formats.items()})
    formats = {name: Format(**each) for name, each in json.loads(stored).items()}
    table = read(
        TRAINING.partition("\n")[0] + "\n15%,154 lb,1.234,02/03/2024,-9999\n" + others, formats
    )
    *numbers, day, level = table.values.iloc[0]
    np.testing.assert_allclose([*numbers, level], [0.15, 69.85322498, 1.234, NAN])
    assert day == pd.Timestamp("2024-03-02")
    assert {"%", "lb", "-9999"} <= {each.unit for each in table.odd_cells}


def test_a_later_file_saved_under_other_regional_settings(read):
    formats = read("a,b,day\n1.5,2.25,13/01/2024\n2.5,3.5,14/01/2024\n").formats
    assert read("a;b\n1,234;2,5\n", formats).values["a"][0] == 1.234
    days = "".join(f"1,02/{day:02}/2024\n" for day in range(1, 29))
    assert read("a,day\n" + days, formats).values["day"][0] == pd.Timestamp("2024-02-01")


def test_a_table_read_without_formats_is_prepared_by_them(read):
    preparation = Preparation("none").fit(read("w\n" + "".join(f"{n}.5 kg\n" for n in range(9))))
    with pytest.warns(UserWarning, match="2 cells in g converted to kg"):
        assert preparation.transform(read("w\n500 g\n750 g\n")).tolist() == [[0.5], [0.75]]


@pytest.mark.parametrize(("form", "cell"), [("{}", ">300"), ("${}K", "$45M"), ("{} MB", "48 GB")])
def test_the_odd_cell_ranks_first(form, cell):
    rng = np.random.default_rng(0)
    cells = [form.format(round(value, 1)) for value in rng.normal(95, 8, 200)]
    cells[50] = cell
    frame = pd.DataFrame({"x": cells, "y": rng.normal(size=200)})
    assert oddkit.score(frame, "knn", top=0).scores.argmax() == 50
