"""GDB as a host: modules, frames, memory and expressions. All layout work is the core's."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property

import gdb

from ._core import Error, dwarf_registers, refuse_side_effects
from .gdb_guard import is_refusal, read_only
from .gdb_text import output_of, raw_name
from .gdb_values import GdbValue, field_type
from .gdb_watch import Watch, set_launch_variable
from .host import Host, Module, OnStop, Stack, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PAGE = 4096


def _call_site(frame: Any) -> int:
    """A return address may belong to the next scope or function."""
    callee = frame.newer()
    while callee is not None and callee.type() == gdb.INLINE_FRAME:
        callee = callee.newer()
    return int(frame.pc()) - (callee is not None and callee.type() != gdb.SIGTRAMP_FRAME)


def _local_symbols() -> Iterator[Any]:
    try:
        block = gdb.selected_frame().block()
    except RuntimeError:
        return
    while block is not None and not block.is_static:
        yield from (symbol for symbol in block if symbol.is_variable or symbol.is_argument)
        block = None if block.function else block.superblock


def _frames(most: int) -> Iterator[tuple[int, dict[int, int]]]:
    frame = gdb.newest_frame()
    for _ in range(most):
        if frame is None:
            return
        if frame.type() == gdb.NORMAL_FRAME:
            registers = {}
            for name, number in dwarf_registers(frame.architecture().name()):
                try:
                    value = frame.read_register(name)
                    registers[number] = int(value) % (1 << 8 * value.type.sizeof)
                except (gdb.error, ValueError):
                    continue
            yield _call_site(frame), registers
        frame = frame.older()


class GdbHost(Host):
    """Lives for one command. Given a value, it answers every expression with that."""

    name = "GDB"

    def __init__(self, value: Any = None) -> None:
        self._value = value

    @cached_property
    def _files(self) -> bytes:
        return output_of("info files")

    def modules(self) -> list[Module]:
        space = gdb.current_progspace()
        program = raw_name(space, "filename")
        if program is None:
            return []
        sections = re.findall(
            rb"(0x[0-9a-f]+) - \S+ is \.text(?: in (.+))?$", self._files, re.MULTILINE
        )
        loaded = gdb.selected_inferior().pid != 0
        text = {path or program: int(start, 16) for start, path in sections if loaded}
        modules: list[Module] = []
        for file in space.objfiles():
            if file.owner is None:
                path = raw_name(file, "filename") or b""
                address = text.get(path, text.get(raw_name(file, "username")))
                module = (path.removeprefix(b"target:"), file.build_id or "", address)
                modules.insert(0 if path == program else len(modules), module)
        return modules

    def allows_debuginfod(self) -> bool:
        # A GDB that was built without it has no such setting.
        with contextlib.suppress(RuntimeError):
            return bool(gdb.parameter("debuginfod enabled") == "on")
        return False

    def process(self) -> tuple[str, int, str | bytes]:
        if gdb.selected_inferior().pid == 0 and gdb.selected_thread() is None:
            ended = any(
                gdb.convenience_variable(name) is not None for name in ("_exitcode", "_exitsignal")
            )
            return "exited" if ended else "none", 0, ""
        if core := re.search(rb"core dump file:\s+`(.*)',\s+file type", self._files):
            return "core", 0, core[1]
        return (
            "running" if gdb.selected_thread().is_running() else "stopped",
            gdb.selected_inferior().pid,
            "",
        )

    def select_thread(self, kernel_id: int) -> bool:
        for thread in gdb.selected_inferior().threads():
            if thread.ptid[1] == kernel_id:
                thread.switch()
                return True
        return False

    def select_frame(self, depth: int) -> bool:
        try:
            gdb.execute(f"select-frame level {depth}")
        except gdb.error:
            return False
        return True

    def pc(self) -> int | None:
        return _call_site(gdb.selected_frame())

    def local_names(self) -> list[str]:
        return list(dict.fromkeys(symbol.name for symbol in _local_symbols()))

    def has_local(self, name: str) -> bool:
        return any(
            symbol.name == name
            or (
                symbol.name == "this"
                and symbol.type.code == gdb.TYPE_CODE_PTR
                and field_type(symbol.type.target(), name) is not None
            )
            for symbol in _local_symbols()
        )

    def evaluate(self, expression: str, may_call: bool) -> Value:
        if self._value is not None:
            return GdbValue(self._value, is_snapshot=False, may_call=may_call)
        is_snapshot = re.fullmatch(r"\$\$?\d*", expression) is not None
        try:
            with read_only(unless=may_call):
                value = gdb.parse_and_eval(expression)
            return GdbValue(value, is_snapshot=is_snapshot, may_call=may_call)
        except gdb.error as error:
            if not may_call and is_refusal(error):
                refuse_side_effects(expression)
            raise Error(f"cannot evaluate '{expression}': {error}") from None

    def read(self, address: int, size: int) -> bytes:
        # GDB reads all or nothing.
        for count in (size, min(size, _PAGE - address % _PAGE)):
            try:
                return bytes(gdb.selected_inferior().read_memory(address, count))
            except (gdb.error, OverflowError):
                continue
        return b""

    def stacks(self, most_frames: int) -> list[Stack]:
        selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
        stacks: list[Stack] = []
        try:
            for thread in sorted(
                gdb.selected_inferior().threads(), key=lambda thread: int(thread.num)
            ):
                if not thread.is_running():
                    thread.switch()
                    stack_pointer = int(gdb.newest_frame().read_register("sp")) % (1 << 64)
                    stacks.append((thread.num, stack_pointer, list(_frames(most_frames))))
        finally:
            selected_thread.switch()
            selected_frame.select()
        return stacks

    def monitor(self, command: str) -> bytes:
        return output_of(f"monitor {command}")

    def launch_variable(self, name: str) -> bytes | None:
        _, is_set, value = output_of(f"show environment {name}").partition(b" = ")
        return value.removesuffix(b"\n") if is_set else None

    def set_launch_variable(self, name: str, value: bytes | None) -> None:
        set_launch_variable(name, value)

    def watch(self, program_variable: str, stop_function: str, on_stop: OnStop | None) -> None:
        if Watch.current is not None:
            Watch.current.remove()
        Watch.current = Watch(program_variable, stop_function, on_stop) if on_stop else None

    def launch(self, arguments: str) -> None:
        gdb.execute(f"run {arguments}")
