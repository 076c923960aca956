"""Decision trees, grown and walked in C."""

from oddkit.trees.forest import Forest, Scaling
from oddkit.trees.isolation import expected_depths, isolation_trees, row_order

__all__ = ["Forest", "Scaling", "expected_depths", "isolation_trees", "row_order"]
