"""Benchmarks: a config goes in, and a folder of results comes out.

The stages are `config`, `planning`, `execution` and `folder`, and `runner` takes a run through
them. What users know as a benchmark's "cell" is a *trial* in the code, where a cell is one value of
a table.
"""

from oddkit.experiments.config.parsing import Config
from oddkit.experiments.config.schema import config_schema
from oddkit.experiments.folder.run_folder import RunFolder
from oddkit.experiments.runner import load_config, run

__all__ = ["Config", "RunFolder", "config_schema", "load_config", "run"]
