"""Ranking the rows of an analyst's table, with reasons."""

from oddkit.explaining import Reason
from oddkit.scoring.flags import Flags
from oddkit.scoring.job import score
from oddkit.scoring.ranking import Ranking

__all__ = ["Flags", "Ranking", "Reason", "score"]
