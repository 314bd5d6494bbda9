"""Check where a command will write, before it starts to work."""

from collections.abc import Iterable
from pathlib import Path

from transcal_core.base.atomic_path import check_writable
from transcal_core.base.errors import InputError
from transcal_core.io.readers.storage import Location, contains, locate
from transcal_core.projects.store import DATABASE, is_project

# A calibrator or a report that an earlier run left among the data is no input.
_OWN_RESULTS = (b'"format": "transcal-calibrator"', b"<title>Calibration report: ")


def check_outputs(
    inputs: Iterable[str | None], *outputs: str | None, of_apply: bool = False
) -> None:
    """Refuse an output that would replace an input, another output or part of a project.

    The output of `apply` may be a folder or an address. It holds scores, so it may not be put
    inside an input folder, where the next run would read it.
    """
    names = list(filter(None, outputs))
    taken = [locate(name) for name in inputs if name] if names else []
    for name in names:
        output = locate(name)
        if isinstance(output, Path):
            _refuse_in_project(output)
        elif not of_apply:
            raise InputError("Only `transcal apply` writes to an address. Name a file on disk.")
        if any(contains(each, output) and (of_apply or _replaces(each, output)) for each in taken):
            raise InputError(f"{output} is an input or another output. Write to another path.")
        if isinstance(output, Path) and not of_apply:
            check_writable(output)
        taken.append(output)


def _replaces(source: Location, output: Location) -> bool:
    """Say whether an output at or inside `source` would take the place of something of value."""
    if not (isinstance(output, Path) and source.is_dir()):
        return True
    if not output.is_file():
        return False
    with output.open("rb") as file:
        start = file.read(1024)
    return not any(mark in start for mark in _OWN_RESULTS)


def _refuse_in_project(output: Path) -> None:
    path = output.resolve()
    database = path.name.casefold().startswith(DATABASE) and is_project(path.parent)
    if database or (path.parent.name.casefold() == "rows" and is_project(path.parent.parent)):
        raise InputError(f"{output} is part of a project. Write to another path.")
