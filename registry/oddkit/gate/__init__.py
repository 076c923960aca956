"""Telling whether a later table is like the one that a model was fitted on."""

from oddkit.gate.shifts import Shift
from oddkit.gate.tally import Tally
from oddkit.gate.verdict import Breakage, Gate, find_shifts

__all__ = ["Breakage", "Gate", "Shift", "Tally", "find_shifts"]
