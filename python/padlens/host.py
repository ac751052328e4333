"""What the core asks of a debugger: the Python side of core/target/host.h."""

from __future__ import annotations

from collections.abc import Callable

Module = tuple[str | bytes, str, int | None]
"""Its path, its build id, and where its .text is loaded."""
Stack = tuple[int, int, list[tuple[int, dict[int, int]]]]
"""A thread's number, its stack pointer, and each frame's pc and registers."""

OnStop = Callable[[], tuple[str, str, int]]
"""Gives the text to show, and the file and line of the frame to select."""


class Sketch:
    """A type as the debugger sees it: enough to find the same one in the debug info."""

    def __init__(self, kind: str, name: str, alias: str, size: int) -> None:
        self.kind = kind
        self.name = name
        self.alias = alias
        self.size = size
        self.is_signed = False
        self.fields: list[tuple[str, int]] = []
        self.inner: Sketch | None = None


class Value:
    """Has an address, or else its bytes and a mask of those that are optimised out."""

    def __init__(self, type: Sketch) -> None:
        self.type = type
        self.address: int | None = None
        self.data = b""
        self.missing = b""
        self.may_hide_missing = False

    def summarise(self, path: list[str | int], address: int) -> str | None:
        return None


class Host:
    """The defaults suit a host that only hands over one value."""

    name = "Python"

    def modules(self) -> list[Module]:
        raise NotImplementedError

    def process(self) -> tuple[str, int, str | bytes]:
        """The state (none, running, exited, stopped or core), the pid and the core's path."""
        raise NotImplementedError

    def pc(self) -> int | None:
        raise NotImplementedError

    def evaluate(self, expression: str, may_call: bool) -> Value:
        raise NotImplementedError

    def read(self, address: int, size: int) -> bytes:
        """As many leading bytes as can be read."""
        raise NotImplementedError

    def stacks(self, most_frames: int) -> list[Stack]:
        raise NotImplementedError

    def allows_debuginfod(self) -> bool:
        return False

    def select_thread(self, kernel_id: int) -> bool:
        return False

    def select_frame(self, depth: int) -> bool:
        return False

    def local_names(self) -> list[str]:
        return []

    def has_local(self, name: str) -> bool:
        return False

    def monitor(self, command: str) -> bytes:
        raise NotImplementedError

    def launch_variable(self, name: str) -> bytes | None:
        raise NotImplementedError

    def set_launch_variable(self, name: str, value: bytes | None) -> None:
        raise NotImplementedError

    def watch(self, program_variable: str, stop_function: str, on_stop: OnStop | None) -> None:
        raise NotImplementedError

    def launch(self, arguments: str) -> None:
        raise NotImplementedError


class Console:
    """Keeps what is printed."""

    def __init__(self) -> None:
        self.pieces: list[str] = []

    def style(self) -> tuple[int, bool]:
        """The width, and whether to use colour."""
        return 100, False

    def print(self, text: str) -> None:
        self.pieces.append(text)

    def remark(self, text: str) -> None:
        import warnings

        warnings.warn(text.strip(), stacklevel=2)
