"""The figures of a report, drawn for the width of a NeurIPS page."""
