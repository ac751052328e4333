"""Runs real programs' own tests alone and under `padlens leaks`, and compares the results.

Arguments pick trials by a part of their names, such as `git` or `clang-19-Os`.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from programs import ROOT, TOOLCHAINS, Toolchain, built

PADLENS = Path(os.environ.get("PADLENS_BUILD", ROOT / "build")) / "bin/padlens"
Outcomes = dict[str, str]
"""What each test came to, by its name."""

# Those that need no host but this one.
LIBUV_TESTS = re.compile(
    r"(async|barrier|condvar|fork|fs|idle|loop|pipe|poll|process|queue|run|semaphore|signal|spawn"
    r"|thread|threadpool|timer|walk)(_|$)"
)
GIT_TESTS = ["t0001", "t1006", "t1010", "t3000", "t4001", "t5300", "t7001"]
PYTHON_TESTS = (
    "array bytes ctypes dict exceptions faulthandler fork1 json marshal mmap os re select struct"
    " thread zlib"
)


class Runner:
    """Starts programs alone, or under the check."""

    def __init__(self, folder: Path, is_watched: bool) -> None:
        self.folder = folder
        self.wrapper: list[str] = []
        if is_watched:
            # A test suite needs the program's own status, which is in the report.
            script = folder / "watch"
            script.write_text(
                f"#!/bin/sh\nreport=$(mktemp {folder}/XXXXXX.report)\n"
                f'{PADLENS} leaks --json --output "$report" -- "$@"\n'
                'exit "$(sed -n \'s/.*"program_status": \\([0-9]*\\).*/\\1/p\' "$report")"\n'
            )
            script.chmod(0o755)
            self.wrapper = [str(script)]

    def run(
        self, *command: str | Path, cwd: Path | None = None, text: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return self.run_alone(*self.wrapper, *command, cwd=cwd, text=text)

    def run_alone(
        self,
        *command: str | Path,
        cwd: Path | None = None,
        text: str = "",
        variables: dict[str, str] | None = None,
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=cwd or self.folder,
            input=text,
            env=os.environ | (variables or {}),
            capture_output=True,
            errors="replace",
            start_new_session=True,
            timeout=900,
        )

    def watched_functions(self) -> list[tuple[int, int]]:
        """For each process: how many got poison, and how many were left alone."""
        reports = [path.read_text() for path in self.folder.glob("*.report")]
        counts = [json.loads(report)["watched"] for report in reports if report]
        return [(count["functions"], count["functions_left_alone"]) for count in counts]


def outcome_of(process: subprocess.CompletedProcess[str]) -> str:
    """As a shell gives a status: a signal is 128 and its number."""
    status = process.returncode
    return str(128 - status if status < 0 else status or "ok")


def libuv(toolchain: Toolchain, runner: Runner) -> Outcomes:
    tree = built("libuv1", toolchain)
    program = tree / "out/uv_run_tests_a"
    os.environ["UV_RUN_AS_ROOT"] = "1"  # As in a container. Some tests then fail, alone too.
    # A test with a helper is listed with it, and cannot run in one process.
    names = runner.run_alone(program, "--list").stdout.splitlines()
    return {
        name: outcome_of(runner.run(program, name, name, cwd=tree))
        for name in names
        if LIBUV_TESTS.match(name) and " " not in name
    }


def git(toolchain: Toolchain, runner: Runner) -> Outcomes:
    tests = built("git", toolchain) / "t"
    # One test looks at the environment, so both runs have the variable.
    variables = {"GIT_DEBUGGER": runner.wrapper[0] if runner.wrapper else "env"}
    outcomes: Outcomes = {}
    for number in GIT_TESTS:
        (script,) = tests.glob(f"{number}-*.sh")
        said = runner.run_alone(script, f"--root={runner.folder}", cwd=tests, variables=variables)
        for verdict, index in re.findall(r"(?m)^(ok|not ok) (\d+)", said.stdout):
            outcomes[f"{number}.{index}"] = verdict
    return outcomes


def cpython(toolchain: Toolchain, runner: Runner) -> Outcomes:
    python = built("python3.11", toolchain) / "python"
    outcomes: Outcomes = {}
    for name in PYTHON_TESTS.split():
        said = runner.run(python, "-m", "unittest", "-v", f"test.test_{name}")
        outcomes |= dict(re.findall(r"(?m)^\w+ \((\S+)\) \.\.\. (\w+)", said.stderr))
        outcomes[name] = outcome_of(said)
    return outcomes


def leveldb(toolchain: Toolchain, runner: Runner) -> Outcomes:
    tree = built("leveldb", toolchain)
    program = runner.folder / "records"
    source = ROOT / "fixtures/trials/leveldb_records.cpp"
    flags = ["-g", toolchain.level, f"-I{tree}/include", "-pthread"]
    command = [toolchain.cxx_compiler, *flags, source, tree / "out/libleveldb.a", "-o", program]
    subprocess.run(list(map(str, command)), check=True)
    runner.run(program, "write")
    readings = {"alone": runner.run_alone(program, "read"), "watched": runner.run(program, "read")}
    return {
        f"read {name}": reading.stdout.replace("200 of 200\n", "ok")
        for name, reading in readings.items()
    }


def berkeley_db(runner: Runner) -> Outcomes:
    records = "".join(f"key{number}\n{'value' * (number % 40)}\n" for number in range(5000))
    outcomes: Outcomes = {}
    for kind in ("btree", "hash"):
        runner.run("db5.3_load", "-T", "-t", kind, "-c", "chksum=1", kind, text=records)
        outcomes[f"verify {kind}"] = outcome_of(runner.run_alone("db5.3_verify", kind))
        lines = runner.run("db5.3_dump", "-p", kind).stdout.count("\n key")
        outcomes[f"dump {kind}"] = "ok" if lines == 5000 else str(lines)
    return outcomes


def compare(name: str, trial: Callable[[Runner], Outcomes]) -> bool:
    results = []
    for is_watched in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            runner = Runner(Path(folder), is_watched)
            results.append(trial(runner))
            processes = runner.watched_functions()
    alone, watched = results
    different = sorted(test for test in alone | watched if alone.get(test) != watched.get(test))
    passed = list(alone.values()).count("ok")
    functions, left_alone = max(processes, default=(0, 0))
    print(
        f"{name}: {len(different)} of {len(alone)} results differ ({passed} pass alone); "
        f"{len(processes)} processes watched, with up to {functions} functions poisoned and "
        f"{left_alone} left alone",
        *(
            f"\n  {test}: {alone.get(test)} alone, {watched.get(test)} watched"
            for test in different
        ),
        flush=True,
    )
    return not different and passed > 0 and bool(processes)


def main() -> None:
    trials: dict[str, Callable[[Runner], Outcomes]] = {"berkeley_db": berkeley_db}
    for toolchain in TOOLCHAINS:
        for trial in (leveldb, libuv, git, cpython):
            trials[f"{trial.__name__} {toolchain}"] = partial(trial, toolchain)
    chosen = [name for name in trials if all(word in name for word in sys.argv[1:])]
    if not chosen:
        sys.exit(f"No trial has such a name. They are: {', '.join(trials)}.")
    # One at a time: some of libuv's tests use fixed ports and paths.
    verdicts = [compare(name, trials[name]) for name in chosen]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
