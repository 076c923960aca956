import pytest

import oddkit
from oddkit.models import Model
from oddkit.tables import Preparation


@pytest.fixture
def fit(tmp_path):
    """Fit a model on a frame, and return it as it comes back from its file."""

    def fit(frame, name="auto", **params):
        preparation, detector = Preparation(), oddkit.create(name, **params)
        detector.fit(preparation.fit_input(frame, detector.takes))
        oddkit.save(Model(detector, preparation), tmp_path / "model.oddkit")
        return oddkit.load(tmp_path / "model.oddkit")

    return fit
