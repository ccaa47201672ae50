"""The release gate: the reasons for which `compare` exits 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gold.comparison.traffic import MEASURES
from gold.comparison.verdicts import TOO_FEW, is_slower_by

Row = dict[str, Any]
# A fix often trades these for a shorter wait, so they are judged only when named.
_TRADED = ("cost", "cold_share")


@dataclass(frozen=True)
class Gate:
    fail_over: float | None = None
    fail_above: float | None = None
    is_strict: bool = False

    @property
    def is_set(self) -> bool:
        return self.fail_over is not None or self.fail_above is not None or self.is_strict

    def failures(self, measure: str, whole: Row, measures: Sequence[Row], dying: str | None) -> list[str]:
        """`whole` is the row of `measure`, `measures` those of the traffic, and `dying` B's failed starts."""
        found = [dying] if dying and self.is_set else []
        if self.fail_over is not None:
            if measure not in MEASURES and is_slower_by(whole, self.fail_over):
                found.append(f"B is slower by more than {self.fail_over:g} %.")
            found += [
                f"B's {MEASURES[row['measure']].title} is higher by more than {self.fail_over:g} %."
                for row in measures
                if (row["measure"] == measure or row["measure"] not in _TRADED)
                and is_slower_by(row, self.fail_over)
            ]
        b_s = whole["b_value" if measure in MEASURES else "b_p50_s"]
        if self.fail_above is not None and b_s > self.fail_above:
            timed = measure if whole["phase"] == "overall" else whole["phase"]
            title = MEASURES[measure].title if measure in MEASURES else f"median {timed}"
            found.append(f"B's {title} is {b_s:,g} s, which is above {self.fail_above:,g} s.")
        if self.is_strict and whole["verdict"] == TOO_FEW:
            found.append("There are too few samples to tell, and --strict is set.")
        return found
