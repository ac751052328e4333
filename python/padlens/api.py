"""Binaries, their types, debuggers' values, and the verbs."""

from __future__ import annotations

import os

from . import _core
from .layout import Layout as Layout
from .layout import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

Path = str | os.PathLike[str]
_debugger_session = _core.Session()


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        from warnings import warn

        warn(warning, stacklevel=3)


def _encode(*words: Path | int) -> list[bytes]:
    return [os.fsencode(str(word) if isinstance(word, int) else word) for word in words]


def _check_number(name: str, number: int | None) -> None:
    if number is not None and not 0 <= number < 2**63:
        raise _core.Error(f"{number} is not a {name}.")


class Type(Layout):
    """A type of a binary. Its name and sizes cost nothing; its members are read on first use."""

    def __init__(self, handle: _core.TypeHandle) -> None:
        super().__init__(lambda: parse(handle.json(None, False)), lambda: handle.text(None, False))
        self._handle = handle

    @property
    def name(self) -> str:
        return self._handle.name

    @property
    def size(self) -> int:
        return self._handle.size

    @property
    def align(self) -> int:
        return self._handle.align

    @property
    def padding_bits(self) -> int:
        return self._handle.padding_bits

    @property
    def best_size(self) -> int | None:
        """Its size in the smallest safe order; None if its layout cannot be reproduced."""
        return self._handle.best_size()

    @property
    def declared_at(self) -> tuple[str, int]:
        """Its file and line."""
        return self._handle.declared_at()

    def annotate(self, data: bytes | bytearray | memoryview, *, all: bool = False) -> Layout:
        """Lays the type over exactly `size` bytes. With `all`, arrays list every element."""
        copy = bytes(memoryview(data))
        report = parse(self._handle.json(copy, all))
        return Layout(lambda: report, lambda: self._handle.text(copy, all))

    def on(self, abi: str = "", *, pack: int | None = None) -> Type:
        """The type on another target triple, or under `#pragma pack`."""
        return Type(self._handle.moved_to(abi, pack))

    def reorder(self, *, pin: Iterable[str] = (), free_first: bool = False) -> dict[str, Any]:
        """What `reorder --json` prints."""
        return parse(self._handle.reorder_json(list(pin), free_first))

    def why(self) -> dict[str, Any]:
        """What `why --json` prints."""
        return parse(self._handle.why_json())


class Binary:
    """An ELF program, library, object file or archive, perhaps with a core dump or a process.

    Iterating gives each distinct record.
    """

    def __init__(
        self,
        path: Path,
        *,
        core: Path | None = None,
        pid: int | None = None,
        sysroot: Path | None = None,
    ) -> None:
        if core is not None and pid is not None:
            raise _core.Error("give a core or a pid, not both.")
        if sysroot is not None and core is None and pid is None:
            raise _core.Error("a sysroot needs a core or a pid.")
        _check_number("pid", pid)
        self.path = os.fspath(path)
        self._process: dict[str, Path | int | None] = {
            "--core": core,
            "--pid": pid,
            "--sysroot": sysroot,
        }
        self._native = _core.Binary(
            os.fsencode(path), os.fsencode(core or ""), pid, os.fsencode(sysroot or "")
        )

    def value(
        self,
        expression: str,
        *,
        thread: int | None = None,
        frame: int | None = None,
        all: bool = False,
        static: bool = False,
    ) -> Layout:
        """The layout of a variable or an expression; of a pointer, its object's."""
        _check_number("thread", thread)
        _check_number("frame", frame)
        try:
            report, text, warnings = self._native.value(expression, thread, frame, all, static)
        except _core.NeedsDebugger:
            options = self._process | {"--thread": thread, "--frame": frame}
            words: list[Path | int] = ["show", self.path, *["--all"] * all, *["--static"] * static]
            for name, given in options.items():
                words += [] if given is None else [name, given]
            _, report, warnings = _core.run(_encode(*words, "--json", "--", expression))
            _, text, _ = _core.run(_encode(*words, "--width", 100, "--", expression))
        _warn(warnings)
        return Layout(lambda: parse(report), lambda: text)

    def instances(self, type: str | Type) -> Iterator[Layout]:
        """Each object of a type that a census finds, in the order of their addresses."""
        from .instances import each_instance

        if isinstance(type, str):
            found = self._native.instances(type, None)
        else:
            found = self._native.instances(type.name, type._handle)
        _warn(found.warnings)
        return each_instance(found)

    def find(self, name: str) -> list[Type]:
        """Every different type that a name or a glob fits."""
        return [Type(handle) for handle in self._native.find(name)]

    def type(self, name: str) -> Type:
        """The one type with this name. Raises Error if there is none, or several."""
        found = self.find(name)
        if not found:
            raise _core.Error(
                f"no type is named '{name}' in {self.path}.{self._native.suggestions(name)}"
            )
        if len(found) > 1:
            places = ", ".join(
                "{} ({}:{})".format(item.name, *item.declared_at) for item in found[:20]
            )
            raise _core.Error(f"'{name}' names {len(found)} different types; use find(): {places}")
        return found[0]

    def __contains__(self, name: str) -> bool:
        return bool(self.find(name))

    def __iter__(self) -> Iterator[Type]:
        return map(Type, self._native.records())


def open(
    path: Path, *, core: Path | None = None, pid: int | None = None, sysroot: Path | None = None
) -> Binary:
    """Opens a file with debug info. Raises Error, with the cause, if it has none."""
    return Binary(path, core=core, pid=pid, sysroot=sysroot)


class Result:
    """The outcome of a verb. No dataclass, as importing those takes longer than most verbs."""

    def __init__(self, found: bool, json: dict[str, Any]) -> None:
        self.found = found
        """Whether the shell program would exit with 1: a leak, a change or a broken budget."""
        self.json = json

    def __repr__(self) -> str:
        return f"Result(found={self.found}, json={self.json})"


def run(verb: str, *arguments: Path | int) -> Result:
    """Runs any verb with the shell's words: run("scan", "./server")."""
    status, output, warnings = _core.run(_encode(verb, "--json", *arguments))
    _warn(warnings)
    return Result(status == 1, parse(output) if output else {})


def inspect(value: object, *, all: bool = False) -> Layout:
    """The layout of an `lldb.SBValue` or a `gdb.Value`; of a pointer, its object's."""
    from .host import Console, Host

    host: Host
    if type(value).__name__ == "SBValue":
        from .lldb_host import LldbHost

        host = LldbHost(value)
    elif type(value).__module__ in ("gdb", "_gdb"):
        from .gdb_host import GdbHost

        host = GdbHost(value)
    else:
        raise TypeError(f"expected an lldb.SBValue or a gdb.Value, not {type(value).__name__}")

    def show(options: str) -> str:
        console = Console()
        _debugger_session.run_line(f"{options} {'--all' * all} -- $value", host, console)
        return "".join(console.pieces)

    # Both now, as the process may have moved on by the time they are wanted.
    report, text = parse(show("--json")), show("")
    return Layout(lambda: report, lambda: text)
