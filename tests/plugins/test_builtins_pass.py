import pytest

import oddkit
import oddkit_detectors
from oddkit.checks import CHECKS

BUILT_IN = [cls() for cls in oddkit_detectors.register_detectors()]
OTHER_FORMULAS = [
    oddkit.create("abod", method="exact"),
    oddkit.create("abod", variance="weighted"),
    oddkit.create("ecod", variant="pyod"),
    oddkit.create("knn", method="mean", metric="manhattan"),
    oddkit.create("odin", weighting="uniform"),
]


@pytest.mark.parametrize("detector", BUILT_IN + OTHER_FORMULAS, ids=repr)
def test_every_check_passes_and_none_is_excused(detector):
    results = {result.check: result for result in oddkit.check(detector)}
    assert [result for result in results.values() if result.status == "failed"] == []
    assert not detector.contract_exceptions
    assert results["large-offset"].status == "passed"
    assert results.keys() == CHECKS.keys()
