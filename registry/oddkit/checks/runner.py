"""Running every check: from Python, for the command line, and under pytest."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from oddkit.checks import awkward, capabilities, inputs, metadata, parameters, scores, stability
from oddkit.checks.rule import Check, Result
from oddkit.checks.subject import Checkable, Subject

CHECKS: dict[str, Check] = {
    member.name: member
    for module in (metadata, parameters, scores, inputs, stability, awkward, capabilities)
    for member in vars(module).values()
    if isinstance(member, Check)
}
"""Every check by name, in the order that they run."""


def check(detector: Checkable) -> list[Result]:
    """Test a detector's metadata, the whole contract, and each capability that it claims.

    Args:
        detector: A registered name or a class, which is checked with its default parameters; or
            an instance, which is checked with its own.

    Returns:
        One result for each check. A failure is a result, not an exception.
    """
    return list(iter_results(detector))


def iter_results(detector: Checkable) -> Iterator[Result]:
    """Do what `check` does, yielding each result as it comes."""
    subject = Subject.of(detector)
    return (each.run(subject) for each in CHECKS.values())


def parametrize_with_checks(detectors: Checkable | Sequence[Checkable]) -> Any:
    """Make a pytest test of each check on each detector.

    ```python
    @parametrize_with_checks([MyDetector, MyDetector(metric="manhattan")])
    def test_contract(check):
        check()
    ```

    Args:
        detectors: One or more of what `check` takes.
    """
    import pytest

    listed: Any = detectors if isinstance(detectors, list | tuple) else [detectors]
    cases = [
        pytest.param(partial(_as_test, each, subject), id=f"{subject}-{each.name}")
        for subject in map(Subject.of, listed)
        for each in CHECKS.values()
    ]
    return pytest.mark.parametrize("check", cases)


def _as_test(each: Check, subject: Subject) -> None:
    import pytest

    result = each.run(subject)
    if result.status == "skipped":
        pytest.skip(result.message)
    if result.status == "failed":
        pytest.fail(result.message, pytrace=False)
