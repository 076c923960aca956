"""Stage 4: the run folder, with its store, manifest and table of results."""
