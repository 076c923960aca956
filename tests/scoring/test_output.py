import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oddkit

FORMULAS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "\r=1",
    "-1+cmd|' /C calc'!A0",
    "-1\n=1",
]
AMOUNTS = ["-5", "+3.5", "-1,234.50", "-1e-3", "-$4", "-12%", "-1.234,5 €", "-3 kg", "-4°C", "-"]


def cells(path, **dialect):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def test_out_keeps_every_cell_as_written_and_gives_no_verdict(cli, claims):
    claims.write_text(claims.read_text().replace("1062.76", '"$1,062.760"').replace("CL-", "00"))
    cli(claims, "--out", "out.csv", "--top", 7)
    written = cells("out.csv")
    assert [row[:-3] for row in written] == cells(claims)
    assert written[0][-3:] == ["outlier_score", "outlier_rank", "reason"]
    assert sorted(int(row[-2]) for row in written[1:] if row[-1]) == [1, 2, 3, 4, 5, 6, 7]


def test_every_flagged_row_has_a_reason(cli, claims):
    cli(claims, "--out", "out.csv", "--contamination", 0.1, "--top", 5)
    written = pd.read_csv("out.csv")
    assert written.is_outlier.tolist() == (written.outlier_rank <= 60).tolist()
    assert written.reason.notna().tolist() == written.is_outlier.tolist()


def test_tsv_and_parquet_hold_the_same(cli, claims):
    for name in ("out.csv", "out.tsv", "out.parquet"):
        cli(claims, "--out", name)
    assert cells("out.tsv", delimiter="\t") == cells("out.csv")
    columns = ["claim_id", "amount", "outlier_score", "outlier_rank"]
    typed, text = pd.read_parquet("out.parquet"), pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(typed[columns], text[columns], check_dtype=False)


@pytest.mark.parametrize("via", ["csv", "parquet", "frame", "categories", "objects"])
def test_no_text_runs_as_a_formula_and_signed_amounts_stay_numbers(claims, via):
    notes = [*FORMULAS, *AMOUNTS, *(f"note {n}" for n in range(81))]
    table = pd.DataFrame({"note": notes, "=x": np.r_[np.linspace(-2, 2, 99), 90]})
    if via == "csv":
        table.to_csv(claims, index=False, quoting=csv.QUOTE_ALL)
    elif via == "parquet":
        table.to_parquet(claims)
    elif via != "frame":
        table["note"] = pd.Categorical(notes) if via == "categories" else [*notes[:-1], 7]
    oddkit.score(claims if via in ("csv", "parquet") else table, drop=["note"], out="out.csv")
    header, *rows = cells("out.csv")
    expected = [f"'{formula}" for formula in FORMULAS] + AMOUNTS
    assert [row[0] for row in rows[: len(expected)]] == expected
    assert (header[1], float(rows[0][1])) == ("'=x", -2)
    assert rows[-1][-1].startswith("'=x 90;")


def test_a_column_called_reason_is_kept(cli, claims):
    claims.write_text(claims.read_text().replace("damage", "reason"))
    cli(claims, "--out", "out.csv")
    assert pd.read_csv("out.csv").reason_original.tolist() == pd.read_csv(claims).reason.tolist()


def test_scoring_its_own_output_ignores_the_earlier_results(cli, claims):
    cli(claims, "--out", "first.csv", "--contamination", 0.1)
    cli("first.csv", "--out", "second.csv")
    second = pd.read_csv("second.csv")
    assert second.outlier_score.tolist() == second.outlier_score_original.tolist()
    assert "is_outlier" not in second


@pytest.mark.parametrize("option", ["--out", "--report", "--save"])
@pytest.mark.parametrize("name", ["claims.csv", "sub/../claims.csv", "soft.csv", "hard.csv"])
def test_the_input_is_never_overwritten(cli, claims, option, name):
    Path("sub").mkdir()
    Path("soft.csv").symlink_to(claims)
    Path("hard.csv").hardlink_to(claims)
    before = claims.read_bytes()
    assert "would overwrite the input" in cli(claims, option, name, status=2).stderr
    assert claims.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "a", "--report", "a"], "would overwrite the file of --out"),
        (["--model", "m", "--out", "m"], "would overwrite the model"),
        (["--save", "m", "--out", "nowhere/a.csv"], "no folder nowhere"),
        (["--report", "."], "is a folder"),
        (["--out", "a.xls"], "not .xls"),
        (["--report", "-"], "needs a file"),
    ],
)
def test_a_bad_target_is_refused_before_anything_is_written(cli, claims, arguments, message):
    assert message in cli(claims, *arguments, status=2).stderr
    assert list(Path().iterdir()) == [claims]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.marked, self.text = [], [], [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("href|src", name)]

    def handle_data(self, data):
        self.text += data
        if self.tags[-1:] == ["mark"] and data.strip():
            self.marked.append(data)
            self.tags.append("after mark")


def test_the_page_is_self_contained_and_marks_the_odd_cells(cli, claims):
    cli(claims, "--report", "r.html", "--contamination", 0.02)
    page = Page("r.html")
    assert page.tags.count("article") == 20
    assert page.tags.count("svg") == 21
    assert page.text.index("amount 9,800") < page.text.index("By column")
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert {"9800", "140", "mobile", "1.5", "Nroth"} <= set(page.marked)
    assert "CL-20083" not in page.marked
    assert "12 rows asked for, 12 flagged" in page.text


def test_markup_in_names_and_cells_stays_text(cli, claims):
    markup = "<script>alert(1)</script>"
    text = claims.read_text().replace("Nroth", markup).replace("CL-20083", markup)
    Path("<b>.csv").write_text(text.replace("amount", "<iframe>{{7*7}}$x$"))
    cli("<b>.csv", "--report", "r.html")
    page = Page("r.html")
    assert not {"script", "iframe", "b"} & set(page.tags)
    assert markup in page.marked
    assert "<iframe>{{7*7}}$x$ 9,800" in page.text


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:All rows are identical")
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X[:, :1],
        lambda X: X[:3],
        lambda X: X * 0,
        lambda X: X * 1e160,
        lambda X: X * 1e-160,
        lambda X: np.r_[X, [[0, 1e300, 0]]],
        lambda X: np.r_[X * 0, X[:2]],
    ],
    ids=[
        "one column",
        "three rows",
        "identical",
        "vast",
        "tiny",
        "one vast cell",
        "mostly repeats",
    ],
)
def test_awkward_tables_get_reasons_and_a_page(tmp_path, change):
    X = change(np.random.default_rng(0).normal(size=(100, 3)))
    ranking = oddkit.score(X, contamination=0.1, report=tmp_path / "r.html")
    assert np.isfinite(ranking.scores).all()
    assert ranking.top.reason.str.len().min() > 0
    assert Page(tmp_path / "r.html").tags.count("svg") == len(ranking.top) + 1
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "r.html").read_text(encoding="utf-8"))


def test_binned_columns_go_into_parquet_as_text(tmp_path):
    table = pd.DataFrame({"x": np.linspace(0, 1, 50) ** 2})
    table["band"] = pd.cut(table.x, [-1, 0.5, 1])
    oddkit.score(table, out=tmp_path / "out.parquet")
    assert set(pd.read_parquet(tmp_path / "out.parquet").band) == {"(-1.0, 0.5]", "(0.5, 1.0]"}


def test_the_rows_of_a_constant_table_all_tie():
    with pytest.warns(UserWarning, match="All rows are identical"):
        ranking = oddkit.score(pd.DataFrame({"x": [1.5] * 30, "kind": ["a"] * 30}))
    assert ranking.frame.outlier_rank.tolist() == [1] * 30
