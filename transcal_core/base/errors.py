"""The one exception that bad input raises, and the options that its advice can name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

# Any other option's flag is its name with hyphens.
_FLAGS = {
    "roles": "--role",
    "score_kind": "--scores",
    "label_kind": "--labels",
    "labelled_rows": "--labelled-sample",
}


@dataclass(frozen=True)
class Option:
    """An option that advice tells the user to set. It prints as it is typed in a shell.

    `name` is its Python keyword. For a role, `key` is the file, column or split value to give it.
    """

    name: str
    value: str = ""
    key: str = ""

    @property
    def flag(self) -> str:
        return _FLAGS.get(self.name, f"--{self.name.replace('_', '-')}")

    def __str__(self) -> str:
        if self.key:
            return f'{self.flag} "{self.key}={self.value or "ROLE"}"'
        value = f'"{self.value}"' if self.name == "positive_class" and self.value else self.value
        return f"{self.flag} {value}".strip()


def role_option(key: str, role: str | None = None) -> Option:
    return Option("roles", role or "", key)


def reworded(text: str, options: Iterable[Option], wording: Callable[[Option], str]) -> str:
    """Return advice with each of its options as another front end calls it."""
    for option in sorted(options, key=lambda each: -len(str(each))):
        text = text.replace(str(option), wording(option))
    return text


class InputError(ValueError):
    """The input cannot be used. `message` names the place, the cause and the fix.

    `options` are those that the fix names.

    >>> from transcal_core import InputError, load
    >>> try:
    ...     load("no-such-file.npz")
    ... except InputError as error:
    ...     "no-such-file.npz" in error.message
    True
    """

    def __init__(self, message: str, *options: Option) -> None:
        super().__init__(message)
        self.message, self.options = message, options

    def __str__(self) -> str:
        keywords = ", ".join(dict.fromkeys(option.name for option in self.options))
        return f"{self.message} (Python: {keywords})" if keywords else self.message

    def detached(self) -> "InputError":
        """Return a copy to keep. A traceback would keep half-read arrays alive."""
        return InputError(self.message, *self.options)
