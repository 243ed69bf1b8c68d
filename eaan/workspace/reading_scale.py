"""What a pair's score means for one run. `eaan.training.reading_scale` measures it."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

TAIL = 5  # the percentage at each end of a kind of validation pair that its band leaves out
UNCLEAR = 10  # the percentage of mismatched pairs, at their top, that are not called different


class ReadingScale(BaseModel):
    score: Literal["fit", "match"]  # a run that was never calibrated on fits has its validation pairs' match scores
    same: float  # a higher score is the same subject
    different: float  # a score up to this is a different one
    true: tuple[float, float]  # the band of true pairs' scores
    mismatched: tuple[float, float]
    ends: tuple[float, float]  # of all of them

    @classmethod
    def of(cls, score: Literal["fit", "match"], true: ArrayLike, mismatched: ArrayLike) -> Self:
        """From the scores of both kinds of pair, or from their percentiles.

        `same` is where both kinds are misread equally often, or else the top of the mismatched band if that is higher.
        """

        def percentiles(scores: ArrayLike, *places: float) -> list[float]:
            return np.percentile(np.asarray(scores, float), places).round(4).tolist()

        true_least, true_low, true_high, true_most = percentiles(true, 0, TAIL, 100 - TAIL, 100)
        least, low, high, most = percentiles(mismatched, 0, TAIL, 100 - TAIL, 100)
        error_rates = np.linspace(0, TAIL, 51)
        from_below, from_above = percentiles(true, *error_rates), percentiles(mismatched, *(100 - error_rates))
        crossed = [(below + above) / 2 for below, above in zip(from_below, from_above, strict=True) if below >= above]
        return cls(
            score=score,
            same=round(crossed[0], 4) if crossed else high,
            different=min(true_low, *percentiles(mismatched, 100 - UNCLEAR)),
            true=(true_low, true_high),
            mismatched=(low, high),
            ends=(min(least, true_least), max(most, true_most)),
        )

    def suits(self, measured: "ReadingScale") -> bool:
        """Whether it also reads those pairs: few true ones as different, and most mismatched ones not as the same."""
        if self.score != measured.score:
            return False
        return measured.true[0] >= self.different and sum(measured.mismatched) / 2 <= self.same
