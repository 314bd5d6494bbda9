"""Results that are computed once."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
_MISSING: Any = object()


class Memo:
    """Computes each key's result once, and forgets the least recently used beyond `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def __call__(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        # One `pop` and no look before it: a download may read in a thread beside the page's.
        found = self._results.pop(key, _MISSING)
        result: Result = compute() if found is _MISSING else found
        self._results[key] = result
        while len(self._results) > self._size:
            self._results.popitem(last=False)
        return result


class cached_attribute(Generic[Result]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share.

    With that lock, one visitor's long fit would hold up everyone else's page.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> Result:
        if instance is None:
            raise AttributeError(self._compute.__name__)
        result = vars(instance)[self._compute.__name__] = self._compute(instance)
        return result
