"""One row of the speed table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    what: str
    baseline: str
    measured: str
    target: str
    met: bool
