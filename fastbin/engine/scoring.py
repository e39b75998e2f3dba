"""`Scoring`: how a plan's sums become values. Calls of one kind share it, as it has no rows."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fastbin.measures import Measure
from fastbin.measures import measure as measure_named
from fastbin.measures.scorer import EXACT_IN_FLOAT32, Recipe, compile_scorer, constants

Numbers = tuple[tuple[float, Any], ...]
"""The weight and the range of each numeric column."""
_APART_IN_FLOAT32 = 2896  # Its square is under 2 ** 23, so quotients up to it stay distinct.


class Scoring:
    def __init__(
        self, measure: Measure, layout: str, unit: float, total: int, numbers: Numbers, gappy: bool
    ) -> None:
        entry = measure.coefficient
        self.dtype = "int32" if total < 2**30 else "int64"
        """That of the sums."""
        whole, ranged = unit == 1 and total < EXACT_IN_FLOAT32, entry.takes_ranges
        spans = [span if span and ranged else 1.0 for _, span in numbers]
        self.number_weights = [weight for weight, _ in numbers]
        self.constants = constants(measure, unit, self.number_weights, spans)
        self.has_both_forms = measure.has_distance and measure.has_similarity
        self.is_one_division = whole and entry.linear and not numbers
        """Each value is the quotient of two whole numbers of at most 24 bits."""
        self.key_decides = self.is_one_division and measure.undefined in (None, 0, 1)
        """A distance fixes its similarity: different such quotients never round to one float64."""
        gaps = "none" if not numbers else "gappy" if gappy else "complete"
        self._measure, self._recipe = measure, Recipe(layout, "", self.dtype, "", gaps, whole)
        self._total = total
        self._addresses: dict[tuple[str, str], int] = {}

    def scorer(self, form: str, dtype: str = "float64") -> int:
        """The address of the scorer for "distance", "similarity", "negated" or "cells"."""
        if (known := self._addresses.get((form, dtype))) is None:
            rooted = "root" if form == "distance" and self._measure.root else form
            recipe = self._recipe._replace(form=rooted, out=dtype)
            known = compile_scorer(self._measure.coefficient, recipe).address
            self._addresses[form, dtype] = known
        return known

    @cached_property
    def stand_in(self) -> int:
        """A float32 scorer whose values sort and tie as the distances do, or 0 if none does."""
        entry = self._measure.coefficient
        if not (self.key_decides and self.has_both_forms):
            return 0
        if entry.counts_matches and self._recipe.layout == "plain":  # It needs no division.
            recipe = self._recipe._replace(form="distance", out="float32")
            return compile_scorer(measure_named("cityblock").coefficient, recipe).address
        parts = [entry.function(*cell) for cell in np.eye(4).tolist()]
        most = max(max(abs(top), abs(bottom), abs(bottom - top)) for top, bottom in parts)
        apart = self._total * most <= _APART_IN_FLOAT32 and not self._measure.root
        return self.scorer("distance", "float32") if apart else 0


scoring_for = lru_cache(maxsize=64)(Scoring)
