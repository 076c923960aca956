import io
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from rich.console import Console
from scipy import stats

import oddkit
from oddkit.cli.main import main
from oddkit.reports import ranked_table, write_report

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
NASTY = "[*]<script>x</script> \\input{/x} $a_b^$ 5% & | ../`q`"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.pieces = [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.pieces.append(data)


def page_of(folder):
    return Page(write_report(folder).read_text(encoding="utf-8"))


def printed(folder):
    console = Console(file=io.StringIO(), width=400)
    console.print(ranked_table(folder))
    return console.file.getvalue()


def test_quick_start_from_config_to_rebuilt_report(tmp_path):
    folder = oddkit.run(CONFIGS / "quickstart.yaml", out=tmp_path, jobs=1)
    first = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(first)
    for value in folder.results.roc_auc:
        assert f"{value:.3f}" in page.text
    assert "too few data sets" in page.text
    assert page.tags.count("svg") == 4
    assert all(link.startswith(("#", "https://doi.org/")) for link in page.links)
    assert all(pdf.read_bytes().startswith(b"%PDF") for pdf in (tmp_path / "figures").iterdir())
    assert "@inproceedings{kriegel2008anglebased," in (tmp_path / "references.bib").read_text(
        "utf-8"
    )

    (tmp_path / "report.html").unlink()
    result = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert result.exit_code == 0
    assert re.search(r"knn +\d\.\d\d +0\.\d{3}", result.stdout)
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == first


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_are_valid(config):
    if "pyod." in config.read_text():
        pytest.importorskip("pyod")
    assert oddkit.validate(config).name == config.stem


def test_a_folder_that_is_no_run_is_bad_input(tmp_path):
    result = CliRunner().invoke(main, ["report", str(tmp_path)])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])


def test_tests_and_failures_reach_the_page(invent):
    values = np.random.default_rng(0).random((8, 3)) * 0.1 + [0.5, 0.9, 0.7]
    rows = [(f"d{n}", "abc"[c], {}, 0, value) for (n, c), value in np.ndenumerate(values)]
    rows[1], values[0, 1] = ("d0", "b", {}, 0, "timeout"), 0
    page = page_of(invent(rows))
    assert f"χ² = {stats.friedmanchisquare(*values.T).statistic:.2f} on 2 degrees" in page.text
    assert "Mean rank 1.25 1.88 2.88" in page.text
    assert page.text.index("trial went wrong") < page.text.index("Mean rank")
    assert "25.0%" in page.text


def test_a_grid_gets_a_best_table_and_a_figure_that_go_when_it_does(invent, tmp_path):
    rows = [("a", "knn", {"n_neighbors": k}, 0, value) for k, value in [(5, 0.6), (9, 0.8)]]
    page = page_of(invent(rows, [{"name": "knn", "grid": {"n_neighbors": [5, 9]}}]))
    assert re.search("a 0.700 .* chosen with the labels .* a 0.800 k=9", page.text)
    assert "| a | 0.800 (k=9) |" in (tmp_path / "tables/roc_auc-best.md").read_text("utf-8")
    assert (tmp_path / "figures/quality-against-k.pdf").exists()
    (tmp_path / "figures/mine.pdf").touch()
    write_report(invent([("a", "knn", {}, 0, 0.5)]))
    assert not (tmp_path / "figures/quality-against-k.pdf").exists()
    assert not (tmp_path / "tables/roc_auc-best.md").exists()
    assert (tmp_path / "figures/mine.pdf").exists()


def test_a_run_in_which_everything_failed_has_a_report(invent):
    folder = invent([(f"d{n}", name, {}, 0, "failed") for n in range(6) for name in "abc"])
    assert "18 failed" in page_of(folder).text
    assert re.search(r"a +2\.00 +n/a +n/a +6", printed(folder))


@pytest.fixture
def nasty(invent):
    text = NASTY + "\x1b[2J\n"
    reference = {"authors": [text], "title": text + "}", "venue": text, "year": 2000, "doi": text}
    rows = [(text, text, {}, 0, 0.9), (text, "_b", {}, 0, "failed")]
    rows += [("é", text, {}, 0, 0.9), ("é", "_b", {}, 0, 0.5)]
    return invent(rows, name=text, metric=f"../{text}", reference=reference)


def test_users_text_stays_text(nasty, tmp_path):
    page = page_of(nasty)
    assert "script" not in page.tags
    assert f"{NASTY}\\x1b[2J went wrong" in page.text
    assert "\x1b" not in page.text + printed(nasty)
    assert NASTY in printed(nasty)
    (table,) = (tmp_path / "tables").glob("*.md")
    markdown = Page(MarkdownIt().enable("table").render(table.read_text("utf-8")))
    assert set(markdown.tags) == {"table", "thead", "tbody", "tr", "th", "td", "strong", "p"}
    assert markdown.text.count(NASTY) == 2
    for written in (table.with_suffix(".tex"), tmp_path / "references.bib"):
        text = written.read_text("utf-8")
        assert "\\input" not in text
        assert text.count("{") == text.count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_and_bibtex_compile(nasty, tmp_path):
    write_report(nasty)
    (table,) = (tmp_path / "tables").glob("*.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        rf"\input{{tables/{table.name}}}\includegraphics{{figures/roc-curves.pdf}}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "bibitem" in (tmp_path / "paper.bbl").read_text("utf-8")
