"""Labelled data for benchmarks: files, built-in sets, and the sources that plugins add."""

from oddkit.data.dataset import Dataset
from oddkit.data.files import SUFFIXES, load_file
from oddkit.data.sources import DataSource, check_source, load_source

__all__ = ["SUFFIXES", "DataSource", "Dataset", "check_source", "load_file", "load_source"]
