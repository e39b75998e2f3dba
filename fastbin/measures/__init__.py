"""The coefficients, each written once as a function of a, b, c and d."""

from fastbin.measures import coefficients, distances  # noqa: F401  (they fill the registry)
from fastbin.measures.registry import Coefficient, Measure, catalogue, measure

__all__ = ["Coefficient", "Measure", "catalogue", "measure"]
