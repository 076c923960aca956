"""Every code block of the README, the changelog and docs/, followed in a scratch folder.

| Block | Is |
|---|---|
| any with `title="FILE"` | saved as that file |
| `python`, `sh` | run. A page's Python blocks share their variables |
| `console` | run from each `$`. It must print the lines below, and exit as `echo $?` shows |
| `text`, `json` | looked for in what the block before it printed |

Spacing is not compared, and `...` stands for anything. Any other block fails its page.
"""

import contextlib
import csv
import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).resolve().parents[2]
PLUGIN_GUIDE = CHECKOUT / "docs/guides/plugins.md"
PAGES = sorted({*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")} - {PLUGIN_GUIDE})
# These build the checkout and run this very test. CI runs them.
SETTING_UP = {"pip install .", "make run", "make test"}


def blocks(text):
    return [token for token in MarkdownIt().parse(text) if token.type in ("fence", "code_block")]


def commands(script):
    """A script's commands, each with the lines that its quotes or a backslash carry on to."""
    command = ""
    for line in script.splitlines(keepends=True):
        command += line
        with contextlib.suppress(ValueError):
            if shlex.split(command.rstrip("\n"), comments=True):
                yield command.strip()
            command = ""
    assert not command


def assert_shows(output, shown):
    pattern = ".*".join(re.escape("".join(part.split())) for part in shown.split("..."))
    is_printed = re.search(pattern, "".join(output.split()))
    assert is_printed, f"Shown:\n{shown}\nPrinted:\n{output}"


class Reader:
    """Does what a page says, block by block."""

    def __init__(self, shell):
        self.shell, self.output, self.variables = shell, "", {"__name__": "__main__"}
        for folder in ("configs", "examples"):
            shutil.copytree(CHECKOUT / folder, shell.folder / folder)

    def follow(self, text):
        for block in blocks(text):
            if title := re.search(r'title="(.+?)"', block.info):
                (self.shell.folder / title[1]).write_text(block.content, "utf-8")
            elif block.info == "python":
                self.output = self.run_python(block.content)
            elif block.info == "sh":
                self.output = "".join(map(self.run_command, commands(block.content)))
            elif block.info == "console":
                self.run_session(block.content)
            else:
                assert block.info in ("text", "json"), f"Nothing checks this:\n{block.content}"
                assert_shows(self.output, block.content)

    def run_python(self, code):
        with contextlib.chdir(self.shell.folder), contextlib.redirect_stdout(io.StringIO()) as out:
            exec(code, self.variables)
        return out.getvalue()

    def run_session(self, session):
        before, *steps = re.split(r"^\$ (?!echo \$\?)", session, flags=re.MULTILINE)
        assert not before
        for step in steps:
            step, _, status = step.partition("$ echo $?\n")
            command, _, shown = step.replace("\\\n", "").partition("\n")
            self.output = self.run_command(command, int(status or 0))
            assert_shows(self.output, shown)

    def run_command(self, command, status=0):
        arguments = shlex.split(command.replace("\\\n", ""), comments=True)
        if " ".join(arguments) in SETTING_UP:
            return ""
        return self.shell(f"exec 2>&1\n{command}", status).stdout


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page.read_text("utf-8"))],
    ids=lambda page: page.relative_to(CHECKOUT).as_posix(),
)
def test_a_page_runs_and_prints_what_it_shows(page, shell):
    Reader(shell).follow(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "page",
    [
        "```python\nprint(1)\n```\n```text\n2\n```",
        "```console\n$ echo one two\ntwo ... one\n```",
        "```console\n$ true\n$ echo $?\n1\n```",
        "```sh\noddkit score absent.csv\n```",
        "```yaml\nnot: saved\n```",
        "    indented code",
    ],
)
def test_a_wrong_or_unchecked_block_fails(page, shell):
    with pytest.raises(AssertionError):
        Reader(shell).follow(page)


def test_the_plugin_guide_ends_with_a_new_detector_in_a_report_and_the_manual(shell):
    Reader(shell).follow(PLUGIN_GUIDE.read_text("utf-8"))
    with (shell.folder / "results/results.csv").open() as file:
        cells = [row for row in csv.DictReader(file) if row["detector"] == "mad"]
    assert [cell["status"] for cell in cells] == ["ok"] * 4
    assert "Hampel" in (shell.folder / "results/report.html").read_text("utf-8")
    page = (shell.folder / "manual/detectors/mad.html").read_text("utf-8")
    for part in ("<mfrac>", "combine", "doi.org/10.1080", "ROC AUC: ", 'src="mad.png"'):
        assert part in page
    assert "cannot be read" in (shell.folder / "manual/rules/unreadable.html").read_text("utf-8")
    with (shell.folder / "extras/results.csv").open() as file:
        assert [(row["detector"], row["status"]) for row in csv.DictReader(file)] == [
            ("envelope", "ok"),
            ("knn", "ok"),
        ]
