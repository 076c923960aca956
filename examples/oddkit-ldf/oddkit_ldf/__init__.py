"""An example plugin that uses all three of oddkit's hooks."""

import oddkit
from oddkit_ldf.ldf import LDFDetector
from oddkit_ldf.recall import RECALL
from oddkit_ldf.shapes import SHAPES


@oddkit.hookimpl
def register_detectors() -> list[type[oddkit.Detector]]:
    return [LDFDetector]


@oddkit.hookimpl
def register_data_sources() -> list[oddkit.DataSource]:
    return [SHAPES]


@oddkit.hookimpl
def register_metrics() -> list[oddkit.Metric]:
    return [RECALL]
