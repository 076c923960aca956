"""Writing the report's files into a run folder."""

import re
from pathlib import Path

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.text import Text

from oddkit import pages
from oddkit.files import atomic_write
from oddkit.reports.escaping import latex, markdown
from oddkit.reports.score_table import ScoreTable

# Like Times, as most papers are set, and three times as quick to embed as the default font.
PAPER_FONT = "STIXGeneral"
RECORD = ".report-files"
WIDE_FIGURES = 8  # Past this many a row, LaTeX puts details under the values, then shrinks.


class Outputs:
    """The files of one report. Each is replaced whole, and an older report's others go."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.written: list[str] = []
        self.templates = pages.environment("oddkit.reports")
        self.templates.filters.update(latex=latex, markdown=markdown)

    def render(self, template: str, name: str, **context: object) -> None:
        """Write a template as the file `name`."""
        text = self.templates.get_template(template).render(context)
        with atomic_write(self._claim(name)) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")

    def table(self, name: str, table: ScoreTable) -> str:
        """Write a table as LaTeX and Markdown; returns their path without the ending."""
        stem = self._unused("tables", name, ".tex")
        widest = max(
            sum(1 + bool(cell.spread) + 2 * bool(cell.setting) for cell in cells)
            for _, cells in table.rows
        )
        self.render(
            "table.tex",
            f"{stem}.tex",
            table=table,
            stacked=widest > WIDE_FIGURES,
            wide=len(table.columns) > WIDE_FIGURES,
        )
        self.render("table.md", f"{stem}.md", table=table)
        return stem

    def figure(self, name: str, figure: Figure, description: str) -> Markup:
        """Write a figure as PDF; returns it as SVG, for the page."""
        for_the_page = pages.svg(figure, description)
        for text in figure.findobj(Text):
            text.set_fontfamily(PAPER_FONT)
            text.set_fontsize(float(text.get_fontsize()) + 1)  # Its letters are small.
        with atomic_write(self._claim(self._unused("figures", name, ".pdf") + ".pdf")) as partial:
            figure.savefig(partial, format="pdf", metadata={"CreationDate": None})
        return for_the_page

    def remove_stale(self) -> None:
        """Delete what the last report wrote and this one did not. Other files are the user's."""
        record = self.folder / RECORD
        earlier = record.read_text("utf-8", "replace").split() if record.exists() else []
        for name in set(earlier) - set(self.written):
            if re.fullmatch(r"(tables|figures)/[\w-]+\.(tex|md|pdf)", name):
                (self.folder / name).unlink(missing_ok=True)
        with atomic_write(record) as partial:
            partial.write_text("\n".join(self.written), encoding="utf-8")

    def _unused(self, subfolder: str, name: str, suffix: str) -> str:
        stem = f"{subfolder}/{re.sub(r'[^a-z0-9_]+', '-', name.lower())[:80]}"
        while stem + suffix in self.written:
            stem += "_"
        return stem

    def _claim(self, name: str) -> Path:
        self.written.append(name)
        (self.folder / name).parent.mkdir(exist_ok=True)
        return self.folder / name
