"""One target row, as the person who labels it sees it."""

import numpy as np

from transcal_core.data import ShiftData
from transcal_core.io.label_sheet import kept_cells
from transcal_core.views.text_table import TextTable

# More named features than this are an embedding, which tells a person nothing.
_MOST_FEATURES = 40
NOTHING_TO_SHOW = (
    "There is no text or other column to show for this row. Add one, such as a column “text”, to "
    "the file of target rows and upload it again, or look the row up in your own system."
)


def row_to_label(data: ShiftData, row: int) -> TextTable:
    """Return the row's columns and features, but not the prediction, which would sway people."""
    cells = {name: values[0] for name, values in kept_cells(data, np.array([row])).items()}
    if (raw := data.raw_features()) is not None and len(data.feature_names) <= _MOST_FEATURES:
        values = raw[1].iloc[[row]].astype("string").fillna("").iloc[0]
        cells |= {str(name): value.removesuffix(".0") for name, value in values.items()}
    shown = cells.keys() - {data.id_column}
    return TextTable(
        ["Row", f"{row} (counting from 0)"],
        [[name, value] for name, value in cells.items()],
        "" if shown else NOTHING_TO_SHOW,
    )
