"""Keeps GDB from changing the program while it evaluates an expression or runs a printer.

GDB's own settings forbid calls and writes to memory. The one for registers cannot be changed once
the program has started. So a register that is written is put back before the program can run.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import gdb

_REGISTER_WRITTEN = "Writing to registers is not allowed"


def is_refusal(error: Exception) -> bool:
    """Whether the error came from read_only, or from a core that cannot be changed either."""
    return bool(
        re.search(
            "may-call-functions|Writing to .* is not allowed|Cannot evaluate function"
            "|requires the (target )?program",
            str(error),
        )
    )


@contextlib.contextmanager
def _registers_kept() -> Iterator[None]:
    thread = gdb.selected_thread()
    if thread is None or thread.is_running():
        yield
        return
    frame = gdb.newest_frame()
    saved = {
        register.name: frame.read_register(register)
        for register in frame.architecture().registers("save")
    }
    for value in saved.values():
        value.fetch_lazy()
    writes: list[object] = []
    note_write = writes.append
    gdb.events.register_changed.connect(note_write)
    try:
        yield
    finally:
        gdb.events.register_changed.disconnect(note_write)
        if writes:
            _put_back(saved)
            raise gdb.error(_REGISTER_WRITTEN)


def _put_back(saved: dict[str, gdb.Value]) -> None:
    level = gdb.selected_frame().level()
    gdb.newest_frame().select()
    for name, value in saved.items():
        if gdb.newest_frame().read_register(name).format_string(format="x") != value.format_string(
            format="x"
        ):
            gdb.set_convenience_variable("_padlens_saved", value)
            gdb.parse_and_eval(f"${name} = $_padlens_saved")
    gdb.execute(f"select-frame level {level}")


@contextlib.contextmanager
def read_only(*, unless: bool) -> Iterator[None]:
    if unless:
        yield
        return
    with (
        _registers_kept(),
        gdb.with_parameter("may-call-functions", False),
        gdb.with_parameter("may-write-memory", False),
    ):
        yield
