"""`oddkit.wrap`: a detector class from an estimator of scikit-learn's or PyOD's kind."""

from oddkit.wrapping.factory import wrap

__all__ = ["wrap"]
