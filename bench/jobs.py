"""Each job through each interface, beside its fastest peer, as one Markdown table."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable, Iterator

import inputs
import padlens
from inputs import PROGRAMS, PYTHON
from measure import PADLENS, ROOT, Cost, Word, inside, shell

Row = tuple[str, str, Cost, str, Cost]
"""The job, its input, our cost, the peer and its cost."""
STOP = ("b stop_here", "run")
PAHOLE = ("pahole", "-F", "dwarf", "-j2")
DRGN = """import drgn, sys
program = drgn.Program()
try:
    program.load_debug_info([sys.argv[1]])
except drgn.MissingDebugInfoError:
    pass
print(program.type("struct " + sys.argv[2]))"""


def _python(code: str, *words: Word) -> Cost:
    return shell("/usr/bin/python3", "-c", code, *words)


def types() -> Iterator[Row]:
    for path, name, second in (
        (PYTHON, "_ts", "PyMemberDef"),
        (inputs.vmlinux(), "task_struct", "timer_list"),
    ):
        drgn = _python(DRGN, path, name)
        for verb in ("show", "why", "abi"):
            yield f"shell `{verb}`", path.name, shell(PADLENS, verb, path, name), "drgn", drgn
        reorganise = shell(*PAHOLE, "-R", "-C", name, path)
        yield (
            "shell `reorder`",
            path.name,
            shell(PADLENS, "reorder", path, name),
            "`pahole -R`",
            reorganise,
        )
        code = "import padlens, sys; print(padlens.open(sys.argv[1]).type(sys.argv[2]))"
        yield "Python `type()`", path.name, _python(code, path, name), "drgn", drgn
        for debugger, peer in (("lldb", "type lookup"), ("gdb", "ptype /o")):
            verbs = ("layout", peer + " struct" * (debugger == "gdb"))
            ours, theirs = (inside(debugger, path, f"{verb} {name}") for verb in verbs)
            yield f"{debugger.upper()} `layout TYPE`", path.name, ours, f"`{peer}`", theirs
            if debugger == "lldb":
                ours, theirs = (
                    inside(debugger, path, f"{verb} {second}", f"{verb} {name}") for verb in verbs
                )
                yield "LLDB, a second type", path.name, ours, f"`{peer}`", theirs


def values() -> Iterator[Row]:
    unlimited = ("set max-value-size unlimited", "set print elements unlimited")
    for count in (10_000, 100_000):
        path = inputs.leaves(count)
        for debugger, peer, settings in (
            ("lldb", "frame variable -A tree", ()),
            ("gdb", "print tree", unlimited),
        ):
            # Each side has looked at a variable before, so that neither pays for starting up.
            warm = ("layout twin.p0.m0", peer.replace("tree", "twin.p0.m0"))
            ours, theirs = (
                inside(debugger, path, text, *settings, *STOP, *warm)
                for text in ("layout --all tree", peer)
            )
            yield (
                f"{debugger.upper()} `layout --all`",
                f"{count:,} leaves",
                ours,
                f"`{peer[:-5]}`",
                theirs,
            )
    array = inputs.compiled(PROGRAMS / "array.c", "-O1", "-mcmodel=medium")
    core = inputs.core_of(array)
    for debugger in ("lldb", "gdb"):
        ours = inside(debugger, array, "layout samples", *STOP)
        yield (
            f"{debugger.upper()} `layout`",
            "1 GiB array",
            ours,
            "`cat` of its core",
            shell("cat", core),
        )


def loading() -> Iterator[Row]:
    home = ROOT / "build/lib/padlens"
    for debugger, load in (
        ("lldb", f"plugin load {home}/libpadlens.so"),
        ("gdb", f"source {home}/python/padlens/gdbinit.py"),
    ):
        bare = (
            shell("lldb-19", "--batch", "-o", "version")
            if debugger == "lldb"
            else shell("gdb", "-batch")
        )
        ours = inside(debugger, "/bin/true", load, plain=True)
        yield f"{debugger.upper()} loading", "", ours, "the debugger's start", bare


def engine() -> Iterator[Row]:
    for count in (1000, 10_000):
        path = inputs.wide(count)
        peer = shell(*PAHOLE, "-C", "Wide", path)
        for verb in ("why", "reorder", "abi"):
            yield (
                f"shell `{verb}`",
                f"{count:,} members",
                shell(PADLENS, verb, path, "Wide"),
                "`pahole -C`",
                peer,
            )
    start = time.perf_counter()
    records = list(padlens.open(inputs.vmlinux()))
    middle = time.perf_counter()
    sum(record.best_size or 0 for record in records)
    ours, reading = Cost(time.perf_counter() - middle, 0), Cost(middle - start, 0)
    yield "Python `best_size` of all", "vmlinux", ours, "reading the types", reading


def scan() -> Iterator[Row]:
    made = [inputs.records(count) for count in (10_000, 100_000)]
    for path in (PYTHON, inputs.vmlinux(), inputs.jvm(), inputs.ceph(), *made):
        peer = shell(*PAHOLE, "--sizes", path)
        yield "shell `scan`", path.name, shell(PADLENS, "scan", path), "`pahole --sizes`", peer
        if path in (PYTHON, inputs.vmlinux()):
            code = "import padlens, sys; [record.size for record in padlens.open(sys.argv[1])]"
            yield "Python, every record", path.name, _python(code, path), "`pahole --sizes`", peer
            for debugger in ("lldb", "gdb"):
                yield (
                    f"{debugger.upper()} `scan`",
                    path.name,
                    inside(debugger, path, "layout scan"),
                    "`pahole --sizes`",
                    peer,
                )
    for old, new in ((PYTHON, PYTHON), (made[0], made[0])):
        yield (
            "shell `diff`",
            old.name,
            shell(PADLENS, "diff", old, new),
            "`codiff`",
            shell("codiff", "-s", old, new),
        )


def leaks() -> Iterator[Row]:
    program = inputs.compiled(PROGRAMS / "workload.c", "-O2")
    rounds = {
        "sort": 3,
        "malloc": 5_000_000,
        "write": 3_000_000,
        "fwrite": 12_000_000,
        "compare": 50_000_000,
    }
    commands: dict[str, tuple[Word, ...]] = {
        kind: (program, kind, str(count)) for kind, count in rounds.items()
    }
    commands["python3.11d"] = (
        PYTHON,
        "-c",
        "import json; [json.loads(json.dumps([i, {'a': 1.5}])) for i in range(8000)]",
    )
    for name, command in commands.items():
        ours = shell(PADLENS, "leaks", "--", *command)
        yield "shell `leaks`", name, ours, "`valgrind -q`", shell("valgrind", "-q", *command)
        yield "shell `leaks`", name, ours, "the program alone", shell(*command)


def census() -> Iterator[Row]:
    program = inputs.compiled(PROGRAMS / "heap.c", "-O1")
    for count in (1_000_000, 10_000_000):
        core, name = inputs.core_of(program, str(count)), f"{count:,} objects"
        reading = shell("cat", core)
        yield (
            "shell `census`",
            name,
            shell(PADLENS, "census", program, "--core", core),
            "`cat` of the core",
            reading,
        )
        for debugger in ("lldb", "gdb"):
            ours = inside(debugger, program, "layout census", core=core)
            yield f"{debugger.upper()} `census`", name, ours, "`cat` of the core", reading
        if count == 1_000_000:
            script = inside("gdb", program, f"source {PROGRAMS}/count_heap.py", core=core)
            yield "GDB `census`", name, ours, "a Python script", script


GROUPS: list[Callable[[], Iterator[Row]]] = [types, values, loading, engine, scan, leaks, census]


def main(wanted: list[str]) -> None:
    lines = ["| job | input | padlens | peer | its cost | times faster |", "| --- " * 6 + "|"]
    for group in (group for group in GROUPS if not wanted or group.__name__ in wanted):
        for job, name, ours, peer, theirs in group():
            ratio = theirs.seconds / ours.seconds
            cells = [job, name, ours, peer, theirs, f"{ratio:.{1 if ratio >= 1 else 2}f}"]
            lines.append(f"| {' | '.join(map(str, cells))} |")
            print(lines[-1], flush=True)
    if not wanted:
        page = ROOT / "docs/performance.md"
        table = "\n".join(lines) + "\n"
        page.write_text(re.sub(r"(?m)^\| job .*\n(\|.*\n)*", lambda _: table, page.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
