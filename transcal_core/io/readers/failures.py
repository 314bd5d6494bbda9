"""Say why a file could not be read: memory, permission, the store, or damage."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from transcal_core.base.errors import InputError
from transcal_core.data.user_array import printable

# Arrow reports these as a plain OSError or ArrowException, as it does damage.
_NO_MEMORY = re.compile(
    r"out of memory|bad_alloc|alloc\w* (error|fail)|(not enough|allocate) memory"
    r"|launch worker thread|start new thread",
    re.IGNORECASE,
)
_STORE = re.compile(r"AWS Error|google::cloud|Azure Error|HDFS")


def detail_of(error: Exception, length: int = 160) -> str:
    return printable(" ".join(str(error).split())[:length]) or type(error).__name__


def store_error(where: str, error: Exception) -> InputError:
    return InputError(
        f"Cannot reach {where} ({detail_of(error, 400)}). Check the address, the credentials and "
        "the network, on a cluster for every worker too."
    )


@contextmanager
def enough_memory(where: str) -> Iterator[None]:
    """Turn a lack of memory, however it is reported, into an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
            raise InputError(
                f"{where} is too large for the memory available. Give it more memory, or use a "
                "sample of the rows, fewer columns or float32."
            ) from error
        raise


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Turn whatever a parser or a file system raises into an InputError."""
    try:
        with enough_memory(where):
            yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(
            f"Cannot open {where}. Check that it is there, on a cluster for every worker and at "
            "that same path."
        ) from error
    except PermissionError as error:
        raise InputError(f"{where} may not be read. Check its permissions.") from error
    except Exception as error:
        if _STORE.search(str(error)):
            raise store_error(where, error) from error
        raise InputError(
            f"{where} is damaged or cut short ({detail_of(error)}). Export or copy it again."
        ) from error
