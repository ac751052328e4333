"""The jobs that docs/performance.md shows, and their tables."""

from __future__ import annotations

import re
from typing import NamedTuple

from jobs import Job


class Row(NamedTuple):
    title: str
    verb: str
    input: str
    interface: str = "shell"


_EARLY, _LATE = "vmlinux, an early type", "vmlinux, a late type"

# By the heading that a table stands under.
TABLES = {
    "`show`": [
        Row("A type of ns-2", "`show`", "ns-2"),
        Row("A type near the start of vmlinux", "`show`", _EARLY),
        Row("The same in LLDB", "`show`", _EARLY, "LLDB"),
        Row("The same in GDB", "`show`", _EARLY, "GDB"),
        Row("The next type in GDB", "a second `show`", "vmlinux", "GDB"),
        Row("A type near the end of vmlinux", "`show`", _LATE),
        Row("A type from the kernel's BTF", "`show`", "the kernel's BTF"),
        Row("A local in a core of CPython", "`show` from a core", "python3.11d, a local"),
        Row("A value of 100,000 members in GDB", "`show --all` of values", "100,000 leaves", "GDB"),
        Row("An array of 1 GiB in a core", "`show` of a value", "1 GiB array"),
        Row("The same in a process, in GDB", "`show` of a value", "1 GiB array", "GDB"),
    ],
    "`why`": [
        Row("A type of ns-2", "`why`", "ns-2"),
        Row("A type near the end of vmlinux", "`why`", _LATE),
    ],
    "`reorder`": [
        Row("A type of ns-2", "`reorder`", "ns-2"),
        Row("A type near the start of vmlinux", "`reorder`", _EARLY),
        Row("A type near the end of vmlinux", "`reorder`", _LATE),
    ],
    "`abi`": [Row("A record of 1,000 members", "`abi`", "1,000 members")],
    "`scan`": [
        Row("GraphicsMagick", "`scan`", "GraphicsMagick"),
        Row("ns-2", "`scan`", "ns-2"),
        Row("Its floor: `libdeflate-gunzip -t`", "only inflating", "ns-2"),
        Row("libjvm", "`scan`", "libjvm"),
        Row("Its floor, likewise", "only inflating", "libjvm"),
        Row("vmlinux", "`scan`", "vmlinux"),
        Row("The kernel's BTF", "`scan`", "the kernel's BTF"),
        Row("100,000 distinct records", "`scan`", "100,000 records"),
    ],
    "`diff`": [
        Row("CPython against itself", "`diff` of builds", "python3.11d"),
        Row("ns-2 against itself", "`diff` of builds", "ns-2"),
        Row("Two values of 100,000 members in GDB", "`diff` of values", "100,000 leaves", "GDB"),
    ],
    "`leaks`": [
        Row("CPython, writing and reading JSON", "`leaks`", "python3.11d"),
        Row("300,000 calls of `write`", "`leaks`", "write, 300,000 times"),
    ],
    "`census`": [
        Row("A million objects", "`census`", "1,000,000 objects"),
        Row(
            "A member of 400,000 objects, in Python",
            "a member of each instance",
            "400,000 instances",
            "Python",
        ),
    ],
}


def is_shown(verb: str, label: str) -> bool:
    return any((row.verb, row.input) == (verb, label) for rows in TABLES.values() for row in rows)


def ratio_text(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 9.95 else 1 if ratio >= 1 else 2}f}x"


def _line(row: Row, job: Job) -> str:
    ours = job.ours[row.interface]
    name, theirs = job.peer_of(row.interface) or next(iter(job.floors.items()))
    ratio = ratio_text(theirs.seconds / ours.seconds)
    return f"| {row.title} | {ours} | {name} | {theirs} | {ratio} |\n"


def with_tables(page: str, jobs: list[Job]) -> str:
    by_name = {(job.verb, job.input): job for job in jobs}
    for heading, rows in TABLES.items():
        table = "| job | padlens | peer | its cost | times faster |\n" + "| --- " * 5 + "|\n"
        table += "".join(_line(row, by_name[row.verb, row.input]) for row in rows)
        page = re.sub(rf"(?m)(^### {heading}\n\n)(\|.*\n)+", rf"\g<1>{table}", page)
    return page
