"""Turn a text file of any encoding into UTF-8."""

import re

from transcal_core.base.errors import InputError, Option
from transcal_core.base.notices import Notice
from transcal_core.io.readers.contents import ReadContext
from transcal_core.io.readers.file import File

_OPTION = Option("encoding")
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_OTHER_SCRIPTS = ["cp1251", "cp932", "gb18030", "cp949", "cp950", "cp1253", "cp1255", "cp1256"]
# Offered these beside cp1252, the library reads "ação" as Cyrillic. So it is offered them only
# for a file with a run of bytes that no word in a Latin script has.
_NOT_LATIN = re.compile(rb"[\x80-\xff]{4}|(?:[\x81-\x9f][\x40-\xfc]){2}")


def read_utf8(file: File, context: ReadContext) -> bytes:
    if not file.packed:
        context.budget.take_unpacked(file.size, file.size, file.name)
    content = file.head(file.size)
    # ASCII is UTF-8 as it stands, and decoding it would copy a large file twice.
    if not context.encoding and content.isascii() and b"\0" not in content:
        return content
    encoding = context.encoding or _encoding_of(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"{encoding!r} is no encoding. Use one such as cp1252.") from error
    except UnicodeError as error:
        raise InputError(
            f"{file.name} is cut short or is not in the encoding {encoding}. Save it as UTF-8, or "
            f"name its encoding with {_OPTION}.",
            _OPTION,
        ) from error
    if "\0" in text:
        raise InputError(
            f"{file.name} is not text: it is damaged, or a binary file of an unknown kind. Export "
            "it again as CSV, Parquet or .npz."
        )
    if not context.encoding and encoding not in _UNICODE:
        message = f"{file.name} is not UTF-8; it is read as {encoding}."
        advice = f"If names look wrong, save it as UTF-8, or name its encoding with {_OPTION}."
        context.notices.append(Notice("encoding-assumed", message, advice, "info", (_OPTION,)))
    return text.encode()


def _encoding_of(content: bytes) -> str:
    from charset_normalizer import from_bytes

    latin = content.isascii() or not _NOT_LATIN.search(content)
    offered = [*_UNICODE, *(["cp1252"] if latin else _OTHER_SCRIPTS)]
    # Tables of numbers are too unlike prose for the library's usual threshold.
    matches = from_bytes(content, cp_isolation=offered, threshold=1.0)
    # It can rank a code page above valid UTF-8 that has a few emoji or Chinese characters.
    is_utf8 = b"\0" not in content and any("utf_8" in m.could_be_from_charset for m in matches)
    return "utf_8" if is_utf8 or not matches else matches[0].encoding
