"""Stage 3: running trials in worker processes, here or on a cluster."""
