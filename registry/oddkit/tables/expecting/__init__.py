"""One model of each column given the others: what was expected, and how surprising a cell is."""
