"""The view's settings: kept across pages and in the URL. Most belong to their data set."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import streamlit as st

from transcal_core.base.binning import DEFAULT_BINS
from transcal_core.methods.table import DEFAULT_METHOD, METHODS


def _one_of(choices: Collection[str]) -> Callable[[str], str]:
    return lambda text: {choice: choice for choice in choices}[text]


def _between(
    low: float, high: float, kind: Callable[[str], float] = float
) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ValueError(text)
        return value

    return parse


def _flag(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def _adopted(text: str) -> tuple[float, ...]:
    parsers = (_between(*TEMPERATURES), _between(0, 1), _between(0, 1e12, int))
    return tuple(parse(part) for parse, part in zip(parsers, text.split(","), strict=True))


BINS = (5, 40)
TEMPERATURES = (1e-9, 1e12)
MOST_COST = 1e9
SCENES = 7

# The names are widget keys and URL parameters, so they are public: (default, parser).
_SETTINGS: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "method": (DEFAULT_METHOD, _one_of([*METHODS, "manual"])),
    "adopted": (None, _adopted),
    "labels": (True, _flag),
    "weights": ("default", _one_of(("default", "published", "cross-fitted", "scores", "user"))),
    "mix": ("unknown", _one_of(("unknown", "source", "given", "rate"))),
    "base_rate": (None, _between(0, 100)),
    "positive_class": ("", str),
    "decision_threshold": (None, _between(0, 1)),
    "goal": ("recall", _one_of(("recall", "precision", "costs"))),
    "precision": (50.0, _between(0, 100)),
    "recall": (80.0, _between(0, 100)),
    "false_positive_cost": (1.0, _between(0, MOST_COST)),
    "false_negative_cost": (5.0, _between(0, MOST_COST)),
    "bins": (DEFAULT_BINS, _between(*BINS, int)),
    "scheme": ("equal-width", _one_of(("equal-width", "equal-mass"))),
    "overlay": (False, _flag),
    "lambda": (None, _between(0, 1)),
    "t": (None, _between(*TEMPERATURES)),
    "surface": ("one-bin", _one_of(("one-bin", "binned"))),
    "view": ("map", _one_of(("map", "3d"))),
    "weight_variate": (True, _flag),
    "confidence_variate": (True, _flag),
    "rule": ("threshold", _one_of(("threshold", "error-rate", "costs"))),
    "threshold": (0.9, _between(0, 1)),
    "error_rate": (5.0, _between(0, 100)),
    "error_cost": (10.0, _between(0, MOST_COST)),
    "review_cost": (1.0, _between(0, MOST_COST)),
    "group": (None, str),
    "cross": (None, str),
    "period": ("auto", _one_of(("auto", "day", "week", "month"))),
    "feature": (None, str),
    "metric": (None, str),
    "tab": ("methods", _one_of(("methods", "diagrams", "classes", "data-sets", "training"))),
    "scene": (1, _between(1, SCENES, int)),
}
# These say how to look, not what is true of the data, so they stay when the data set changes.
_OF_THE_VIEW = {
    *("labels", "bins", "scheme", "overlay", "surface", "view", "tab", "scene"),
    *("weight_variate", "confidence_variate"),
}


def restore() -> None:
    """Take a new visitor's settings from the URL; a value that makes no sense is ignored."""
    for name, (default, parse) in _SETTINGS.items():
        if name in st.session_state:
            # Streamlit drops a widget's value when its page is left, unless it is set again.
            st.session_state[name] = st.session_state[name]
            continue
        try:
            st.session_state[name] = parse(st.query_params[name])
        except (KeyError, ValueError):
            st.session_state[name] = default


def follow(key: str, own: dict[str, Any]) -> None:
    """Take up `own`, the settings of the data set `key`, if another one was shown before.

    Call it before any widget is drawn. On a first visit the URL has the last word.
    """
    shown, last_own = st.session_state.get("settings-of", (None, {}))
    if shown != key:
        remember(last_own)
        for name, (default, _) in _SETTINGS.items():
            if name not in _OF_THE_VIEW and (shown is not None or name not in st.query_params):
                put(name, own.get(name, default))
    st.session_state["settings-of"] = key, own


def remember(own: dict[str, Any]) -> None:
    own.update({name: get(name) for name in _SETTINGS if name not in _OF_THE_VIEW})


def of(own: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return every setting: those on show or, given its `own`, another data set's."""
    return {
        name: get(name) if own is None or name in _OF_THE_VIEW else own.get(name, default)
        for name, (default, _) in _SETTINGS.items()
    }


def publish(link: dict[str, str]) -> None:
    """Write `link`, which names the data set, and what differs from the defaults."""
    wanted = link | {
        name: _as_text(get(name))
        for name, (default, _) in _SETTINGS.items()
        if get(name) not in (default, None)
    }
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def get(name: str) -> Any:
    return st.session_state[name]


def put(name: str, value: object) -> None:
    st.session_state[name] = value
