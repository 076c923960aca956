"""Stage 2: from a config and its data to trials, each with the key of its result."""
