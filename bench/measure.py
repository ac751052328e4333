"""Times commands in a shell, and inside a debugger that has already started."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PADLENS = ROOT / "build/bin/padlens"
Word = str | Path
PATIENCE_SECONDS = 2
MOST_RUNS = 7


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        digits = 1 if self.seconds < 0.1 else 0
        time = (
            f"{self.seconds * 1000:.{digits}f} ms" if self.seconds < 1 else f"{self.seconds:.2f} s"
        )
        return f"{time}, {self.mebibytes:.0f} MiB"


def _once(command: tuple[Word, ...]) -> Cost:
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        result = subprocess.run(
            ["/usr/bin/time", "-qf", "%M", "-o", peak.name, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        seconds = time.perf_counter() - start
        if result.returncode not in (0, 1) or b"Traceback" in result.stderr:
            raise RuntimeError(f"{command} failed: {result.stderr[-500:]!r}")
        return Cost(seconds, int(peak.read()) / 1024)


def _best(attempt: Callable[[], Cost]) -> Cost:
    """The fastest of a few runs. Only the page cache is warm: nothing else is kept on disk."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    costs = [attempt()]
    least = 1 if costs[0].seconds > 10 else 3 if costs[0].seconds < 3 else 2
    while len(costs) < least or (len(costs) < MOST_RUNS and time.perf_counter() < deadline):
        costs.append(attempt())
    return min(costs)


def shell(*command: Word) -> Cost:
    return _best(lambda: _once(command))


_PROBE = """
import json, re, time
def memory(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
def execute(command):
    if {is_lldb}:
        result = lldb.SBCommandReturnObject()
        lldb.debugger.GetCommandInterpreter().HandleCommand(command, result)
        assert result.Succeeded(), result.GetError()
    else:
        gdb.execute(command, to_string=True)
open("/proc/self/clear_refs", "w").write("5")
used, start = memory("VmRSS"), time.perf_counter()
execute({command!r})
seconds = time.perf_counter() - start
with open({output!r}, "w") as output:
    json.dump([seconds, memory("VmHWM") - used], output)
"""


def inside(
    debugger: str,
    program: Word,
    command: str,
    *before: str,
    core: Word | None = None,
    plain: bool = False,
) -> Cost:
    """The first use of a command, and the memory that it adds. `plain` leaves padlens out."""
    is_lldb = debugger == "LLDB"

    def attempt() -> Cost:
        with tempfile.TemporaryDirectory() as folder:
            probe, output = Path(folder, "probe.py"), Path(folder, "cost")
            probe.write_text(_PROBE.format(is_lldb=is_lldb, command=command, output=str(output)))
            words: list[Word] = (
                ["lldb-19" if is_lldb else "gdb"] if plain else [PADLENS, debugger.lower()]
            )
            script = f"{'script' if is_lldb else 'python'} exec(open('{probe}').read())"
            words.append("--batch")
            for line in (*before, script):
                words += ["-o" if is_lldb else "-ex", line]
            words += [program, *(["--core", core] if core else [])]
            said = subprocess.run(words, capture_output=True, env={**os.environ, "HOME": folder})
            if not output.exists():
                raise RuntimeError(f"{command} failed: {(said.stdout + said.stderr)[-900:]!r}")
            return Cost(*json.loads(output.read_text()))

    return _best(attempt)
