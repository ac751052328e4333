"""The `layout` command of LLDB 21 and later at a terminal, where it completes all of its words.

Only a parsed command can complete by itself, and LLDB takes the quotes off its words. But from 21
on, such a command can ask for its line as it was typed. The hidden native command does the work,
and gets that line in hex so that nothing in it is expanded again.
"""

from __future__ import annotations

from typing import Any

import lldb


def _ask(debugger: Any, request: str, line: str = "") -> str:
    result = lldb.SBCommandReturnObject()
    command = f"_padlens {request} {line.encode(errors='surrogateescape').hex()}"
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return str(result.GetOutput() or "")


class Layout:
    def __init__(self, debugger: Any, _: object) -> None:
        self._debugger = debugger

    def get_short_help(self) -> str:
        return "Show an object or a type bit by bit: members, values, padding and what is in it."

    def get_long_help(self) -> str:
        return _ask(self._debugger, "--hex-line", "--help")

    def get_args_definition(self) -> list[list[dict[str, object]]]:
        return [[{"arg_type": lldb.eArgTypeExpression, "repeat": "star"}]]

    def __call__(self, debugger: Any, words: Any, context: Any, result: Any) -> None:
        name, *rest = (result.GetCommand() or "").split(maxsplit=1) or [""]
        # An alias may have added words of its own.
        if not name or not "layout".startswith(name):
            rest = [words.GetItemAtIndex(i).GetStringValue(1 << 16) for i in range(words.GetSize())]
        line = " ".join(rest).encode(errors="surrogateescape").hex()
        debugger.GetCommandInterpreter().HandleCommand(
            f"_padlens --hex-line {line}", context, result
        )

    def handle_argument_completion(self, words: list[str], index: int, cursor: int) -> object:
        word = words[index][:cursor] if index < len(words) else ""
        choices = _ask(self._debugger, "--complete", " ".join([*words[:index], word])).split()
        if not word.startswith("-"):
            line, variables = f"frame variable -- {word}", lldb.SBStringList()
            self._debugger.GetCommandInterpreter().HandleCompletion(
                line, len(line), 0, -1, variables
            )
            # The first entry is what they all have in common.
            choices += list(variables)[1:]
        choices = sorted(set(choices))
        if len(choices) == 1:
            is_open = choices[0].endswith((".", "->", "::"))
            return {"completion": choices[0], "mode": "partial" if is_open else "complete"}
        return {"values": choices} if choices else True
