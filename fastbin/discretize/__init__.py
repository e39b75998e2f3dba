"""Cutting numeric columns into intervals that tell classes apart.

Every method begins with a column's class counts in order of value (`counts.py`), and chooses
which of the boundaries between them to keep. For equal widths or quantiles, which need no classes,
use scikit-learn's `KBinsDiscretizer`.
"""

from fastbin.discretize.chimerge import Chi2, ChiMerge
from fastbin.discretize.discernibility import Discernibility
from fastbin.discretize.matrix import discernibility_matrix
from fastbin.discretize.mdlp import MDLP

__all__ = ["MDLP", "Chi2", "ChiMerge", "Discernibility", "discernibility_matrix"]
