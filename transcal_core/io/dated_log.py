"""One log whose early rows have labels, split by date into validation rows and target rows."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from transcal_core.base.errors import InputError
from transcal_core.base.notices import Notice
from transcal_core.data import ShiftData
from transcal_core.data.dates import distinct_values, names_a_time, read_dates
from transcal_core.data.labels import is_unknown
from transcal_core.data.names import TARGET, VAL
from transcal_core.io.late_labels import read_label_files
from transcal_core.io.loading import Loader, name_of
from transcal_core.io.options import ReadOptions
from transcal_core.io.readers.sources import Upload


@dataclass(frozen=True, eq=False)
class DatedLog:
    name: str
    rows: pd.DataFrame
    column: str
    """The column of dates."""
    days: pd.Series
    labelled: pd.Series

    @classmethod
    def read(cls, file: Upload, label_column: str, options: ReadOptions) -> "DatedLog | None":
        """Return the log, or None unless the file is one table with dates and some labels."""
        ((_, tables), *others) = read_label_files([file], options)
        if others or len(tables) != 1 or label_column not in (tables[0].headers or ()):
            return None
        rows = tables[0].to_arrow().to_pandas()
        codes, labels = distinct_values(rows[label_column])
        known = np.array([*(not is_unknown(str(each)) for each in labels), False])[codes]
        for column in sorted(rows.columns, key=names_a_time, reverse=True):
            codes, values = distinct_values(rows[column])
            dates = read_dates(values) if len(values) > 1 else None
            if known.any() and dates is not None and dates.days is not None:
                days = dates.days.reset_index(drop=True).reindex(codes).reset_index(drop=True)
                return cls(name_of([file]), rows, column, days, pd.Series(known))
        return None

    @property
    def first_target_day(self) -> date:
        """The first day on which most rows lack a label or, if there is none, the middle day."""
        by_day = self.labelled.groupby(self.days).mean()
        later = by_day.index[1:][by_day.to_numpy()[1:] < 0.5]
        day: date = (later[0] if len(later) else by_day.index[len(by_day) // 2]).date()
        return day

    def split(self, first_target_day: date, loader: Loader) -> ShiftData:
        """Take the labelled rows before this day for validation, and all later ones as target."""
        cut = pd.Timestamp(first_target_day)
        early, late = (self.days < cut) & self.labelled, self.days >= cut
        if not early.any() or not late.any():
            lacking = "no row from that day on" if early.any() else "no labelled row before it"
            raise InputError(
                f"{self.name} cannot be split at {first_target_day}: it has {lacking}."
            )
        rows = self.rows[early | late].assign(split=np.where(late[early | late], TARGET, VAL))
        data, notices = loader.load(rows.reset_index(drop=True)), []
        if left_out := len(self.rows) - len(rows):
            message = f"{left_out:,} rows are left out, since they have no date, or are early and "
            notices.append(Notice("rows-left-out", f"{message}have no label.", level="info"))
        return replace(data, name=self.name, notices=(*notices, *data.notices))
