"""Adds `layout` to GDB: put `source PATH/gdbinit.py` in ~/.gdbinit."""

import os
import sys

import gdb


def _padlens_register(package: str) -> None:
    # In a function, as a sourced file shares its globals with every other script.
    parent = os.path.dirname(package)  # noqa: PTH120 - importing pathlib would double the load time.
    if parent not in sys.path:
        sys.path.append(parent)
    try:
        from padlens.gdb_command import LayoutCommand
    except ImportError as error:
        gdb.write(f"{error}\n", gdb.STDERR)
    else:
        LayoutCommand()


_padlens_register(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120
