"""PyOD's detectors as `pyod.NAME`: an ordinary plugin, which imports PyOD only to fit."""

from importlib.util import find_spec

import oddkit
from oddkit_pyod.abod import PyODABOD
from oddkit_pyod.cblof import PyODCBLOF
from oddkit_pyod.cof import PyODCOF
from oddkit_pyod.copod import PyODCOPOD
from oddkit_pyod.ecod import PyODECOD
from oddkit_pyod.gmm import PyODGMM
from oddkit_pyod.hbos import PyODHBOS
from oddkit_pyod.iforest import PyODIForest
from oddkit_pyod.inne import PyODINNE
from oddkit_pyod.knn import PyODKNN
from oddkit_pyod.loda import PyODLODA
from oddkit_pyod.lof import PyODLOF
from oddkit_pyod.mcd import PyODMCD
from oddkit_pyod.ocsvm import PyODOCSVM
from oddkit_pyod.pca import PyODPCA
from oddkit_pyod.sod import PyODSOD

__all__ = [
    "PyODABOD",
    "PyODCBLOF",
    "PyODCOF",
    "PyODCOPOD",
    "PyODECOD",
    "PyODGMM",
    "PyODHBOS",
    "PyODIForest",
    "PyODINNE",
    "PyODKNN",
    "PyODLODA",
    "PyODLOF",
    "PyODMCD",
    "PyODOCSVM",
    "PyODPCA",
    "PyODSOD",
]


@oddkit.hookimpl
def register_detectors() -> list[type[oddkit.Detector]]:
    """Offer every wrapper, if PyOD is installed."""
    return [globals()[name] for name in __all__] if find_spec("pyod") else []
