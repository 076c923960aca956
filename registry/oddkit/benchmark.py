"""A whole benchmark: the run, and then its report."""

import os
from collections.abc import Iterable

from oddkit import experiments
from oddkit.experiments import Config, RunFolder
from oddkit.experiments.config.parsing import ConfigSource
from oddkit.reports import write_report


def run_benchmark(
    config: Config | ConfigSource,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    rerun: str | Iterable[str] = (),
) -> RunFolder:
    """Run or resume a benchmark, and write its report.

    Args:
        config: A YAML file's path, the same content as a dict, or a loaded config. A dict may
            hold detectors' classes and instances, and `Dataset` objects.
        out: The run folder. By default, `runs/<name>`.
        jobs: The most worker processes to use.
        scheduler: The address of a Dask scheduler, whose workers then run the cells.
        rerun: Detectors, labels or data sets, by name, whose stored cells are to be fitted again.

    Returns:
        The run folder. Its `results` has a row for each cell, the failed ones included.
    """
    folder = experiments.run(config, out=out, jobs=jobs, scheduler=scheduler, rerun=rerun)
    write_report(folder)
    return folder
