"""The difference of two grades, whether of two agents or of two methods over their seeds."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from mancala_env.render.layout import Layout, Table, as_html, short_repr

NO_INTERVAL = "needs 2 seeds"


@dataclasses.dataclass(frozen=True)
class Difference:
    """The grade of `name` less that of `other`, with a 95% interval that pairs the positions.

    Attributes:
        interval: From -100 to 100 if a method has only one seed, which rules nothing out.
        caution: Why the two did not compete on equal terms, or None if they did.
    """

    name: str
    other: str
    difference: float
    interval: tuple[float, float]
    caution: str | None = None

    @property
    def verdict(self) -> str:
        """It is "higher", "lower" or "tie", or "none" if the interval rules nothing out."""
        low, high = self.interval
        if (low, high) == (-100, 100):
            return "none"
        return "higher" if low > 0 else "lower" if high < 0 else "tie"

    @property
    def tie(self) -> bool:
        """Whether the interval includes zero, so that the two are not told apart."""
        return self.verdict in ("tie", "none")

    def cells(self) -> tuple[str, ...]:
        """This difference as a row of a table."""
        interval = "{:+.1f} to {:+.1f}".format(*self.interval)
        return (
            self.name,
            self.other,
            f"{self.difference:+.1f}",
            NO_INTERVAL if self.verdict == "none" else interval,
            f"{self.verdict} ({self.caution})" if self.caution else self.verdict,
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, ready for `json.dumps`."""
        return dataclasses.asdict(self) | {"verdict": self.verdict, "tie": self.tie}

    def __repr__(self) -> str:
        return short_repr("{} less {}: {} (95% interval {}), verdict {}".format(*self.cells()))

    def _repr_html_(self) -> str:
        return as_html(differences_layout([self]))


def differences_layout(differences: Sequence[Difference]) -> Layout:
    """Their table, or nothing if there are none."""
    headings = ("Grade of", "Less", "Difference", "95% interval", "Verdict")
    note = "Differences are paired by position. In a tie, the interval includes zero."
    rows = [found.cells() for found in differences]
    return [note, Table(headings, rows, names=2)] if rows else []
