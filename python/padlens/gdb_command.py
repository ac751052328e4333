"""GDB's `layout` command, which takes the name over from the TUI and passes its layouts on."""

from __future__ import annotations

import os

import gdb

from . import _core
from .gdb_text import in_host_charset
from .host import Console


class _GdbConsole(Console):
    def style(self) -> tuple[int, bool]:
        colour = (
            bool(gdb.parameter("style enabled"))
            and os.isatty(1)
            and os.environ.get("TERM") != "dumb"
        )
        return gdb.parameter("width") or 0, colour

    def print(self, text: str) -> None:
        gdb.write(in_host_charset(text))

    def remark(self, text: str) -> None:
        gdb.write(in_host_charset(text), gdb.STDERR)


def _completions_of(command: str) -> list[str]:
    """The last word of each line that GDB would complete `command` to."""
    lines = gdb.execute(f"complete {command}", to_string=True).splitlines()
    return [line.rsplit(" ", 1)[-1] for line in lines if "***" not in line]


class LayoutCommand(gdb.Command):  # type: ignore[misc]
    def __init__(self) -> None:
        self.__doc__ = (
            "Show an object or a type bit by bit: members, values, padding and what is in it.\n"
            f"{_core.help_text()}\n"
            "`layout src`, `asm`, `split`, `regs`, `next`, `prev` and your own TUI layouts work\n"
            "as before; `layout -- src` shows a variable of such a name."
        )
        super().__init__("layout", gdb.COMMAND_DATA)
        self._session = _core.Session()

    def invoke(self, argument: str, from_tty: bool) -> None:
        from .gdb_host import GdbHost

        word = argument.strip()
        layouts = (
            _completions_of(f"tui layout {word}")
            if word.replace("-", "_").isidentifier() and word[0] != "-"
            else []
        )
        if word not in layouts:
            try:
                self._session.run_line(argument, GdbHost(), _GdbConsole())
                return
            except _core.Error as error:
                # GDB takes `layout reg` for `layout regs`.
                if len(layouts) != 1 or not isinstance(error, _core.UnknownName):
                    raise gdb.GdbError(in_host_charset(str(error))) from None
        self.dont_repeat()
        try:
            gdb.execute(f"tui layout {word}", from_tty)
        except gdb.error as error:
            raise gdb.GdbError(in_host_charset(str(error))) from None

    def complete(self, text: str, word: str | None) -> list[str] | int:
        last = text.rsplit(" ", 1)[-1]
        if not last.startswith("-") and (" " in text or (last and not last.isidentifier())):
            return int(gdb.COMPLETE_EXPRESSION)
        choices = _core.completions(text, last)
        if not last.startswith("-"):
            choices += _completions_of(f"tui layout {last}") + (
                _completions_of(f"output {last}") if last else []
            )
        return [choice[len(last) - len(word or "") :] for choice in choices]
