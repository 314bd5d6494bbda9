"""`ShiftData`, `TargetLabels` and the checks that stand between them and a user's arrays."""

from transcal_core.data.labels import UNKNOWN_LABEL
from transcal_core.data.shift_data import ShiftData
from transcal_core.data.target_labels import TargetLabels

__all__ = ["UNKNOWN_LABEL", "ShiftData", "TargetLabels"]
