"""Why rows score as they do, in the table's own names and units."""

from oddkit.explaining.reasons import Explainer, Reason

__all__ = ["Explainer", "Reason"]
