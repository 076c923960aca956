"""The MkDocs events through which generated pages and formulas enter a build."""

import html
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from oddkit.manual import pages
from oddkit.manual.markup import mathml

_FORMULA = re.compile(r'<(span|div) class="arithmatex">(.*?)</\1>', re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the generated pages, and put each detector's in the navigation."""
    for path, content in pages.generate():
        if files.get_file_from_path(path) is None:  # A written front page wins.
            files.append(File.generated(config, path, content=content))
    for asset in Path(__file__).with_name("assets").iterdir():
        files.append(File.generated(config, f"assets/{asset.name}", abs_src_path=str(asset)))
    detectors = [{name: f"detectors/{pages.stem(name)}.md"} for name in pages.documented()]
    for entry in config.nav or ():
        if entry.get("Detectors") == "detectors/index.md":
            entry["Detectors"] = [{"Comparison": "detectors/index.md"}, *detectors]
    return files


def on_page_content(content: str, **_: object) -> str:
    """Typeset the formulas of written pages."""
    return _FORMULA.sub(lambda found: mathml(html.unescape(found[2]), found[1] == "div"), content)
