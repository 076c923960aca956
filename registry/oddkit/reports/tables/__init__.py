"""The tables of a report, worded once for HTML, LaTeX, Markdown and the terminal."""
