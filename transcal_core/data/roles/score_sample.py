"""Some rows of a table's scores, against which its other columns are judged."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from transcal_core.base.arrays import Floats, Ints, sample_rows
from transcal_core.base.errors import InputError
from transcal_core.base.softmax import softmax
from transcal_core.data.class_patterns import class_names_in
from transcal_core.data.columns import is_numbered
from transcal_core.data.labels import is_unknown, plain_label
from transcal_core.data.names import SCORE_KINDS
from transcal_core.data.roles.draft import Draft
from transcal_core.data.score_kinds import PROBABILITIES, as_logits
from transcal_core.data.tables import cells
from transcal_core.data.tables.table import Table
from transcal_core.data.user_array import UserArray, number

_SAMPLE_CELLS = 1 << 18


def classes_in(table: Table, position: int) -> list[str]:
    """Return a column's values, one spelling each, if they could be classes."""
    found = {plain_label(text): text for text in cells.distinct(table, position)}
    if any((number(plain) or 0) % 1 > 0 for plain in found):
        return []
    pair = found.keys() == {"-1", "1"}
    return [text for text in found.values() if pair or not is_unknown(text)]


@dataclass(frozen=True, eq=False)
class ScoreSample:
    """Some rows of a table, with their probabilities of shape (rows, classes)."""

    table: Table
    rows: Ints
    shares: Floats
    names: tuple[str, ...]
    """A name for each class; for a lone column, the one that it scores or none."""
    lone: bool
    kind: str
    known: frozenset[str]
    """The classes that the labels or the user name."""

    @classmethod
    def of(cls, draft: Draft, classes: Collection[str]) -> "ScoreSample | None":
        """Return None for scores that cannot be read; a later check says why."""
        table, scores = draft.table, draft.best("logits")
        if scores is None:
            return None
        try:
            width = cells.as_numbers(table.select(scores.positions, slice(1))).values.size
            rows = sample_rows(table.rows, max(200, _SAMPLE_CELLS // max(50, width)))
            values = cells.as_numbers(table.select(scores.positions, rows)).values
            full = ~np.isnan(values).any(axis=1)
            called = scores.role if scores.role in SCORE_KINDS else None
            read = as_logits(UserArray(values[full], table.where, called=called))
        except InputError:
            return None
        names = scores.names if len(scores.positions) == values.shape[1] else None
        names = class_names_in(names, classes) if names else ()
        if not full.any():
            return None
        lone, known = values.shape[1] == 1, frozenset(map(plain_label, classes))
        return cls(table, rows[full], softmax(read.logits), names, lone, read.kind, known)

    def labels(self, position: int) -> list[str]:
        return cells.as_labels(self.table.select([position], self.rows))

    def count_classes(self, position: int) -> int:
        return len(classes_in(self.table.select([position], self.rows), 0))

    def by_name(self, labels: list[str]) -> Ints | None:
        """Return each label's class, or -1 if it is unknown; None if the names do not tell."""
        values = {label for label in set(labels) if not is_unknown(label)}
        width = self.shares.shape[1]
        names = list(map(plain_label, class_names_in(self.names, values)))
        if self.lone and names and not is_numbered(names) and names[0] in values:
            names = [*sorted(values - set(names)), *names]
        elif self.lone or not names:
            names = list(map(str, range(width)))
        if len(names) != width or not values <= set(names):
            return None
        position = {name: at for at, name in enumerate(names)}
        return np.array([position.get(label, -1) for label in labels])

    def classes(self, labels: list[str]) -> Ints | None:
        """Return each label's class: by name, or else the one whose score rises with it."""
        if (named := self.by_name(labels)) is not None:
            return named
        values, codes = np.unique(labels, return_inverse=True)
        known = [at for at, value in enumerate(values) if not is_unknown(str(value))]
        if not 1 < len(known) <= self.shares.shape[1]:
            return None
        positions, usual = np.full(len(values), -1), self.shares.mean(axis=0)
        for at in known:
            positions[at] = (self.shares[codes == at].mean(axis=0) - usual).argmax()
        return positions[codes]

    def share_differing(self, classes: Ints) -> float:
        """Return the share of rows on which these classes lack the highest score."""
        rows = np.flatnonzero(classes >= 0)
        lower = self.shares[rows, classes[rows]] < self.shares[rows].max(axis=1) - 1e-9
        return float(lower.mean()) if len(rows) else 0.0

    def threshold(self, classes: Ints) -> float | None:
        """Return the roundest threshold on the second class that gives these decisions."""
        if self.shares.shape[1] != 2 or not ((classes == 0).any() and (classes == 1).any()):
            return None
        second = self.shares[:, 1].astype(np.float64).round(7)
        low, high = float(second[classes == 0].max()), float(second[classes == 1].min())
        middles = (round((low + high) / 2, digits) for digits in range(1, 8))
        return None if low > high else next((t for t in middles if low < t <= high), high)

    def is_top_score(self, position: int) -> bool:
        """Say whether a lone score belongs to whichever class this column names."""
        if not self.lone or self.names or self.kind != PROBABILITIES:
            return False
        values = {label for label in set(self.labels(position)) if not is_unknown(label)}
        # Beside a binary model's score, three values are something else, such as risk bands.
        if len(values) > 2 == len(self.known) and not values >= self.known:
            return False
        # The best of k classes has 1/k or more; some classes may never be predicted.
        least = 1 / 2 if len(values) <= 2 else 1 / (4 * len(values))
        return bool(self.shares[:, 1].min() >= least - 1e-9) and not self.is_cut(position)

    def is_cut(self, position: int) -> bool:
        """Say whether a threshold on the scores gives this column."""
        classes = self.classes(self.labels(position))
        return classes is not None and self.threshold(classes) is not None

    def explains(self, position: int) -> bool:
        """Say whether a column follows from the scores, as predictions do."""
        count = self.count_classes(position)
        if count and self.is_top_score(position):
            return True
        classes = self.classes(self.labels(position)) if count else None
        if classes is None:
            return False
        return self.share_differing(classes) == 0 or self.threshold(classes) is not None
