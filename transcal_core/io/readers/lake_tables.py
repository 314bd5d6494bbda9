"""Folders in which a log, and not the listing, says which files count.

The `deltalake` package reads a Delta Lake log. Iceberg and Hudi are refused.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import printable
from transcal_core.io.readers.failures import detail_of, reading
from transcal_core.io.readers.file import File
from transcal_core.io.readers.limits import Budget
from transcal_core.io.readers.storage import Location, files_under

AnyFile = TypeVar("AnyFile", bound=File)

_DELTA_LOG = re.compile(r"((?:.*/)?)_delta_log/(.*)")
_OTHERS = {
    "an Iceberg": re.compile(r"(^|/)metadata/[^/]+\.metadata\.json(\.gz)?$"),
    "a Hudi": re.compile(r"(^|/)\.hoodie/"),
}
_EXPORT = "Export its current rows as plain Parquet, and give that."


def live_files(files: Sequence[AnyFile], where: str, budget: Budget) -> list[AnyFile]:
    """Leave out each Delta table's log, and its files that were deleted or never committed."""
    _refuse_others([file.name for file in files], f"{where} holds")
    logs: dict[str, dict[str, File]] = {}
    for file in files:
        if match := _DELTA_LOG.fullmatch(file.name):
            logs.setdefault(match[1], {})[match[2]] = file
    kept = list(files)
    for root, log in logs.items():
        table = f"{where}/{root}".rstrip("/")
        with reading(f"The Delta Lake log of {table}"):
            live = {root + name for name in _live_paths(log, table, budget)}
        if missing := live - {file.name for file in files}:
            raise _refusal(table, f"its file {min(missing)} is not in the folder")
        kept = [file for file in kept if file.name in live or not file.name.startswith(root)]
    return kept


def refuse_part_of_table(folder: Location) -> None:
    """Refuse a table's `data` or key=value folder, which comes without its log."""
    table = folder.resolve() if isinstance(folder, Path) else folder
    while "=" in table.name or table.name == "data":
        inner, table = table.name, table.parent
        if "=" in inner and (table / "_delta_log").is_dir():
            raise InputError(
                f"{folder} is part of a Delta Lake table, and may hold deleted rows. Give the "
                f"whole table, {table}."
            )
        sign = "metadata" if inner == "data" else ".hoodie"
        if (table / sign).is_dir():
            names = [f"{sign}/{file.name}" for file in files_under(table / sign)]
            _refuse_others(names, f"{folder} is part of")


def _refuse_others(names: Sequence[str], subject: str) -> None:
    for kind, sign in _OTHERS.items():
        if any(map(sign.search, names)):
            raise InputError(
                f"{subject} {kind} table, whose files may hold deleted rows. {_EXPORT}"
            )


def _refusal(table: str, cause: str) -> InputError:
    return InputError(f"{table} is a Delta Lake table that cannot be read: {cause}. {_EXPORT}")


def _live_paths(log: dict[str, File], table: str, budget: Budget) -> list[str]:
    delta, added = _opened(log, table, budget)
    if delta.configuration.get("delta.columnMapping.mode", "none") != "none":
        raise _refusal(table, "it uses column mapping")
    paths = [printable(unquote(entry["path"])) for entry in added]
    if any(f"{key}=" not in unquote(path) for key in delta.partition_columns for path in paths):
        raise _refusal(table, "its folders do not name its partitions")
    if not paths:
        raise InputError(f"The Delta Lake table {table} has no rows. Give one with scores in it.")
    return paths


def _opened(log: dict[str, File], table: str, budget: Budget) -> tuple[Any, list[dict[str, Any]]]:
    """Return the table's metadata and its live files' entries."""
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError as error:
        raise InputError(
            f"{table} is a Delta Lake table, which needs the extra delta. Run: pip install "
            "'.[delta]' in a checkout of TransCal Studio."
        ) from error
    # The library is shown a copy of the log, so that it reads one in an archive or in an object
    # store too, and needs no credentials of its own.
    with tempfile.TemporaryDirectory() as copy:
        for name, file in log.items():
            if not {"..", "/"}.intersection(PurePosixPath(name).parts):
                budget.take_unpacked(file.size, file.size, file.name)
                (path := Path(copy, "_delta_log", name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.head(file.size))
        try:
            delta = DeltaTable(copy)
            if _has_deletion_vectors(delta):
                raise _refusal(table, "it marks deleted rows with deletion vectors")
            return delta.metadata(), pa.table(delta.get_add_actions(flatten=True)).to_pylist()
        except DeltaError as error:
            raise _refusal(table, detail_of(error).replace(copy, table)) from error


def _has_deletion_vectors(delta: Any) -> bool:
    try:
        return bool(delta.deletion_vectors().read_all().num_rows)
    except Exception:
        # The library went to open a vector's own file, which is not in the copy of the log.
        return True
