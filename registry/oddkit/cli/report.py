"""`oddkit report`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def report(folder: Path) -> None:
    """Rebuild the report from the run folder DIR.

    Writes report.html, LaTeX and Markdown tables, PDF figures and a .bib file there, and prints
    the ranked table. It needs neither the data nor the detectors.
    """
    from oddkit.experiments import RunFolder
    from oddkit.reports import ranked_table, write_report
    from oddkit.terminal import plain, stderr, stdout

    opened = RunFolder.open(folder)
    page = write_report(opened)
    stdout().print(ranked_table(opened))
    stderr().print(plain(f"Wrote {page}"), soft_wrap=True)
