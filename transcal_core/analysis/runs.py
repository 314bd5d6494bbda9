"""Read from a data set's name which adaptation method, task and repeated run it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_ADAPTATIONS = (
    r"erm|source.?only|baseline|dann?|cdan(?:[+_-]?e)?|jan|mdd|mcd|bnm|mcc|s?afn|adda|bsp|"
    r"(?:deep.?)?coral|mmd|shot|tent|pseudo|fixmatch"
)
_RUNS = r"(?:seed|run|trial|rep|repeat)[_=-]?\d+"
_METHOD, _RUN = (
    re.compile(rf"(?:^|(?<=[_/. -]))(?:{each})(?=$|[_/. -])", re.IGNORECASE)
    for each in (_ADAPTATIONS, _RUNS)
)


@dataclass(frozen=True)
class Run:
    adaptation: str
    task: str
    repeat: str


def runs_of(names: Sequence[str]) -> list[Run] | None:
    """Return each name's parts, or None if they show neither several methods nor repeats."""
    runs = [_run(name) for name in names]
    methods = {each.adaptation for each in runs}
    grouped = len(methods) > 1 and "" not in methods
    repeated = len({(each.adaptation, each.task) for each in runs}) < len(runs)
    return runs if (grouped or repeated) and len(set(runs)) == len(runs) else None


def _run(name: str) -> Run:
    """The method is a known one in the name or, failing that, the outermost folder."""
    repeat, rest = "".join(_RUN.findall(name)), _RUN.sub("", name).strip("_/. -")
    if found := _METHOD.findall(rest):
        adaptation, rest = found[-1].upper(), _METHOD.sub("", rest)
    else:
        adaptation, _, rest = rest.partition("/") if "/" in rest else ("", "", rest)
        rest = re.sub(rf"(?:^|(?<=[_/. -])){re.escape(adaptation)}(?=[_/. -])", "", rest)
    task = re.sub(r"([_/. -])[_/. -]+", r"\1", rest).strip("_/. -")
    return Run(adaptation, task or "task", repeat.casefold())
