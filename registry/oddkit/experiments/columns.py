"""The columns that every results table has, around those of its metrics."""

TIMINGS = ("fit_seconds", "score_seconds", "shared_seconds")
BEFORE_METRICS = ("dataset", "detector", "params", "seed", "status")
NOT_IN_CSV = ("test_in_train", "cell")
AFTER_METRICS = (*TIMINGS, "message", *NOT_IN_CSV)
FIXED_COLUMNS = (*BEFORE_METRICS, *AFTER_METRICS)
