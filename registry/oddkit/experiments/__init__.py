"""Benchmarks: a config goes in, and a folder of results comes out."""

from oddkit.experiments.config import Config, load_config
from oddkit.experiments.folder import RunFolder
from oddkit.experiments.runner import run
from oddkit.experiments.schema import config_schema

__all__ = ["Config", "RunFolder", "config_schema", "load_config", "run"]
