"""From text as people write it to numbers, dates and categories."""
