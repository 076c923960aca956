"""`python -m oddkit.manual docs` rewrites the generated pages that a checkout keeps as files."""

import sys
from pathlib import Path

from oddkit.manual.evidence import Evidence
from oddkit.manual.pages import kept_as_files

folder = Path(sys.argv[1])
for name, text in kept_as_files(Evidence.of_site(folder)).items():
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text, "utf-8", newline="\n")
