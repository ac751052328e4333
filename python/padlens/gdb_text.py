"""Text to and from GDB. A path is bytes, and need not be valid in GDB's character set."""

from __future__ import annotations

import gdb


def output_of(command: str) -> bytes:
    try:
        return str(gdb.execute(command, to_string=True)).encode()
    except UnicodeDecodeError as error:
        return error.object


def raw_name(owner: object, attribute: str) -> bytes | None:
    """An attribute that holds a path. None if it or its owner is None."""
    try:
        name = getattr(owner, attribute, None)
        return None if name is None else str(name).encode(gdb.host_charset())
    except UnicodeDecodeError as error:
        return error.object


def in_host_charset(text: str) -> str:
    """With escapes for the characters that GDB could not print."""
    charset = gdb.host_charset()
    return text if charset == "UTF-8" else text.encode(charset, "backslashreplace").decode(charset)
