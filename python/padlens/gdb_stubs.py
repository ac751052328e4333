"""Lets `step` and `next` pass over the stubs of `leaks` on AArch64.

GDB has no unwind table for their pages. It steps over code that looks like a call, so the first
instruction of a stub is made to look like that of a function that the hooked instruction called.
"""

from __future__ import annotations

import struct
from types import SimpleNamespace

import gdb
from gdb.unwinder import Unwinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What core/target/arch/aarch64/stub_writer.cpp puts before each stub: where it returns to, and a
# mark that is no instruction.
_PREFACE = struct.Struct("<QI")
_MARK = 0x00005AD1


class StubUnwinder(Unwinder):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("padlens stubs")

    def __call__(self, frame: Any) -> Any:
        if frame.architecture().name() != "aarch64":
            return None
        pc = frame.read_register("pc")
        try:
            preface = gdb.selected_inferior().read_memory(int(pc) - _PREFACE.size, _PREFACE.size)
        except gdb.MemoryError:
            return None
        return_address, mark = _PREFACE.unpack(bytes(preface))
        if mark != _MARK:
            return None
        caller = frame.create_unwind_info(SimpleNamespace(sp=frame.read_register("sp"), pc=pc))
        for name in ("sp", "cpsr", *(f"x{number}" for number in range(31))):
            caller.add_saved_register(name, frame.read_register(name))
        caller.add_saved_register("pc", gdb.Value(return_address).cast(pc.type))
        return caller
