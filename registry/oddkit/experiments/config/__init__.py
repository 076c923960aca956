"""Stage 1: reading and checking a config."""
