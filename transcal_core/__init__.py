"""Calibrate a classifier for a new domain, without labels from it.

The names in `__all__` are the public interface. Submodules are internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transcal_core.calibrator import Calibrator
    from transcal_core.data import ShiftData
    from transcal_core.errors import InputError
    from transcal_core.io.calibrator_file import load_calibrator
    from transcal_core.io.loading import load
    from transcal_core.methods.fitting import calibrate
    from transcal_core.notices import Notice
    from transcal_core.surface import ece_surface
    from transcal_core.wrapper import ShiftCalibratedClassifier

# Each name is imported on first use, so that starting the dashboard or a command stays quick.
_HOMES = {
    "Calibrator": "calibrator",
    "InputError": "errors",
    "Notice": "notices",
    "ShiftCalibratedClassifier": "wrapper",
    "ShiftData": "data",
    "calibrate": "methods.fitting",
    "ece_surface": "surface",
    "load": "io.loading",
    "load_calibrator": "io.calibrator_file",
}

__all__ = [
    "Calibrator",
    "InputError",
    "Notice",
    "ShiftCalibratedClassifier",
    "ShiftData",
    "calibrate",
    "ece_surface",
    "load",
    "load_calibrator",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
