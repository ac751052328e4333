"""GDB's part in the leak check: the launch environment, and the stop at each finding."""

from __future__ import annotations

import os
import re

import gdb
from gdb.unwinder import register_unwinder

from .gdb_stubs import StubUnwinder
from .gdb_text import in_host_charset, output_of, raw_name
from .host import OnStop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _is_runtime(path: bytes) -> bool:
    return re.search(rb"padlens.*runtime\.so$", path) is not None


def _is_in_runtime(address: int) -> bool:
    try:
        return _is_runtime(os.fsencode(gdb.current_progspace().solib_name(address) or ""))
    except UnicodeError:
        return False


def _pass_over_wrappers(breakpoint: Any) -> None:
    """`break write` also finds the runtime's `write`, and would stop twice for each call."""
    places = getattr(breakpoint, "locations", [])  # GDB 13 is the first to list them.
    ours = [place for place in places if _is_in_runtime(place.address)]
    for place in ours:
        if place.enabled and len(ours) < len(places):
            place.enabled = False


def set_launch_variable(name: str, value: bytes | None) -> None:
    if value is None:
        output_of(f"unset environment {name}")
        return
    # Through a variable, as a command from Python must be UTF-8 and a path need not be.
    characters = gdb.lookup_type("char").array(len(value))
    gdb.set_convenience_variable("_padlens_text", gdb.Value(value + b"\0", characters))
    output_of(f'eval "set environment {name} = %s", $_padlens_text')


class Watch:
    """Stops at each finding, in the frame that called the sink."""

    current: Watch | None = None

    def __init__(self, program_variable: str, function: str, on_stop: OnStop) -> None:
        self._program_variable = program_variable
        self._function, self._on_stop = function, on_stop
        self._breakpoint: Any = None
        self._handlers = [
            (gdb.events.new_objfile, self._on_new_file),
            (gdb.events.stop, self._show),
            (gdb.events.breakpoint_created, _pass_over_wrappers),
            (gdb.events.breakpoint_modified, _pass_over_wrappers),
        ]
        for event, handler in self._handlers:
            event.connect(handler)
        # It stays after `off`, as a running program keeps its stubs.
        if os.uname().machine == "aarch64":
            register_unwinder(None, StubUnwinder(), replace=True)

    def remove(self) -> None:
        for event, handler in self._handlers:
            event.disconnect(handler)
        if self._breakpoint is not None:
            self._breakpoint.delete()

    def _on_new_file(self, event: Any) -> None:
        path = raw_name(event.new_objfile, "filename") or b""
        # `file` may have chosen another program since the check was turned on.
        program = raw_name(gdb.current_progspace(), "filename")
        if path == program and gdb.selected_inferior().pid == 0:
            set_launch_variable(self._program_variable, program)
        # Any earlier, GDB would complain that there is no such function.
        if self._breakpoint is None and _is_runtime(path):
            self._breakpoint = gdb.Breakpoint(function=self._function, internal=True)
            self._breakpoint.silent = True

    def _show(self, event: Any) -> None:
        if self._breakpoint not in getattr(event, "breakpoints", ()):
            return
        text, file, line = self._on_stop()
        frame = gdb.newest_frame()
        while frame is not None:
            place = frame.find_sal()
            if place.line == line and (raw_name(place.symtab, "filename") or b"").endswith(
                file.encode()
            ):
                frame.select()
                break
            frame = frame.older()
        gdb.write(in_host_charset(text))
        gdb.execute("frame")
