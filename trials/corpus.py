#!/usr/bin/python3
"""Compares what `padlens leaks` finds in real programs with what Valgrind finds.

Fetches and builds what is missing. $PADLENS names the padlens to run, by default
build/bin/padlens. Exits with 1 on a miss, a false leak, a wrong type or a run that fails.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

from corpus_programs import WORKLOADS, Workload, built
from programs import ROOT

PADLENS = Path(os.environ.get("PADLENS", ROOT / "build/bin/padlens")).absolute()
VERDICTS = ROOT / "fixtures/corpus/valgrind.json"
UNTYPED = "(untyped bytes)"
TIME_LIMIT = "120"

FAILURES = ("missed", "false leak", "wrong type", "failed to run")
OUTCOMES = ("found", "clean", "suspect on a clean one", *FAILURES)


@dataclass(frozen=True, order=True)
class Report:
    """One "Syscall param ... points to uninitialised byte(s)", in the program's own frames.

    With stdio, `function` is the one that flushed the buffer, which need not have filled it.
    Valgrind gives the origin of only the first unset byte, so a workload may leak more.
    """

    call: str
    function: str
    file: str
    origin_function: str
    origin_file: str


@dataclass(frozen=True, order=True)
class Finding:
    verdict: str
    type: str


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Run:
    """A workload that is ready to start in its own folder."""

    command: list[str]
    tree: Path
    folder: Path
    environment: dict[str, str]

    def under(self, *tool: str | Path, statuses: tuple[int, ...] = (0,)) -> None:
        with (self.folder / "input").open() as given, (self.folder / "output").open("w") as output:
            result = subprocess.run(
                ["timeout", "--kill-after=5", TIME_LIMIT, *tool, *self.command],
                cwd=self.folder,
                env=self.environment,
                stdin=given,
                stdout=output,
                stderr=subprocess.PIPE,
            )
        if result.returncode not in statuses:
            last_words = " ".join(result.stderr.decode(errors="replace").split())[-300:]
            raise RunFailed(f"status {result.returncode}: {last_words}")


@contextmanager
def prepared(workload: Workload) -> Iterator[Run]:
    tree = built(workload.program)
    program, *arguments = shlex.split(workload.command)
    command = [str(tree / program), *(word.replace("$TREE", str(tree)) for word in arguments)]
    helpers = [str(built(workload.helper))] if workload.helper else []
    path = os.pathsep.join([str(tree), *helpers, os.environ["PATH"]])
    with tempfile.TemporaryDirectory(prefix="corpus-") as folder:
        Path(folder, "input").touch()
        environment = {"PATH": path, "HOME": folder, "TREE": str(tree), "LC_ALL": "C"}
        subprocess.run(["sh", "-ec", workload.prepare], cwd=folder, env=environment, check=True)
        yield Run(command, tree, Path(folder), environment)


def own_frame(stack: ElementTree.Element, tree: Path) -> tuple[str, str]:
    """The function and file of the innermost frame whose source is in this tree."""
    for frame in stack:
        if Path(frame.findtext("dir", "")).is_relative_to(tree):
            return frame.findtext("fn", ""), frame.findtext("file", "")
    return "", ""


def valgrind_reports(workload: Workload) -> list[Report]:
    reports = set()
    with prepared(workload) as run:
        log = run.folder / "valgrind.xml"
        run.under(
            "valgrind",
            "--track-origins=yes",
            "--num-callers=50",
            "--child-silent-after-fork=yes",
            "--xml=yes",
            f"--xml-file={log}",
        )
        for error in ElementTree.parse(log).iter("error"):
            what = error.findtext("what", "")
            if what.startswith("Syscall param") and "points to uninitialised" in what:
                call = what.split()[2].partition("(")[0]
                # The stack of the call comes first, and that of the origin last.
                frames = [own_frame(stack, run.tree) for stack in error.findall("stack")]
                notes = [note.text or "" for note in error.findall("auxwhat")]
                has_origin = any("was created" in note for note in notes)
                reports.add(Report(call, *frames[0], *(frames[-1] if has_origin else ("", ""))))
    return sorted(reports)


def padlens_command(output: Path) -> list[str | Path]:
    return [PADLENS, "leaks", "--json", "--output", output, "--"]


def padlens_findings(workload: Workload) -> list[Finding]:
    with prepared(workload) as run:
        output = run.folder / "padlens.json"
        run.under(*padlens_command(output), statuses=(0, 1))
        try:
            report = json.loads(output.read_text())
        except (OSError, ValueError) as error:
            raise RunFailed(f"no report: {error}") from error
    if report["program_status"] != 0:
        raise RunFailed(f"the program ended with status {report['program_status']}")
    return [Finding(leak["verdict"], leak["type"]) for leak in report["leaks"]]


def is_allowed(workload: Workload, type_name: str) -> bool:
    element = re.sub(r"^(struct|union|class) | ?(\[\d*\])+$", "", type_name)
    return type_name == UNTYPED or any(fnmatchcase(element, glob) for glob in workload.types)


def judge(workload: Workload, reports: list[Report], findings: list[Finding]) -> str:
    """Only a `leak` finds a leak: a `suspect` does not set padlens's exit status."""
    leaks = [finding for finding in findings if finding.verdict == "leak"]
    if not reports:
        if leaks:
            return "false leak"
        return "suspect on a clean one" if findings else "clean"
    if not all(is_allowed(workload, leak.type) for leak in leaks):
        return "wrong type"
    return "found" if leaks else "missed"


def describe(reports: list[Report]) -> str:
    places = (f"{each.call} in {each.file} from {each.origin_file or '?'}" for each in reports)
    return ", ".join(dict.fromkeys(places)) or "clean"


def recorded_verdicts() -> dict[str, list[Report]]:
    verdicts = json.loads(VERDICTS.read_text())
    return {name: [Report(**each) for each in reports] for name, reports in verdicts.items()}


def compare(workloads: list[Workload]) -> bool:
    verdicts = recorded_verdicts()
    totals: Counter[str] = Counter()
    for workload in workloads:
        reports = verdicts[workload.name]
        try:
            findings = padlens_findings(workload)
            outcome = judge(workload, reports, findings)
            counts = sorted(Counter(findings).items())
            text = ", ".join(f"{count} {each.verdict} {each.type}" for each, count in counts)
        except RunFailed as error:
            outcome, text = "failed to run", str(error)
        totals[outcome] += 1
        print(
            f"{workload.name:16} {outcome:22} valgrind: {describe(reports)};"
            f" padlens: {text or 'nothing'}"
        )
    leaking = sum(bool(verdicts[workload.name]) for workload in workloads)
    print(f"\nBy Valgrind: {leaking} leaking, {len(workloads) - leaking} clean.")
    print("By padlens: " + ", ".join(f"{totals[each]} {each}" for each in OUTCOMES) + ".")
    return not any(totals[failure] for failure in FAILURES)


def check_verdicts(workloads: list[Workload], record: bool) -> bool:
    verdicts = recorded_verdicts()
    good = 0
    for workload in workloads:
        try:
            reports = valgrind_reports(workload)
        except RunFailed as error:
            print(f"{workload.name:16} failed to run: {error}")
            continue
        if record:
            verdicts[workload.name] = reports
        before = verdicts.get(workload.name)
        if reports == before:
            good += 1
            print(f"{workload.name:16} as recorded: {describe(reports)}")
        else:
            print(f"{workload.name:16} differs: recorded {before}, now {reports}")
    if record:
        names = sorted(verdicts.keys() & {workload.name for workload in WORKLOADS})
        data = {name: [asdict(report) for report in verdicts[name]] for name in names}
        VERDICTS.write_text(json.dumps(data, indent=2) + "\n")
    print(f"\n{good} of {len(workloads)} as recorded.")
    return good == len(workloads)


def cost(workload: Workload, *tool: str | Path) -> str:
    """Wall time, and the peak resident memory of the largest process."""
    with prepared(workload) as run:
        start = time.perf_counter()
        # By GNU time, because a direct child would inherit Python's own peak.
        run.under("time", "--format=%M", "--output=peak", *tool)
        seconds = time.perf_counter() - start
        return f"{seconds:6.2f} s {int((run.folder / 'peak').read_text()) / 1024:6.1f} MiB"


def measure(workloads: list[Workload]) -> bool:
    good = True
    print(f"{'':16} {'alone':>19} {'valgrind -q':>19} {'padlens':>19}")
    for workload in workloads:
        tools: list[list[str | Path]] = [[], ["valgrind", "-q"], padlens_command(Path("report"))]
        try:
            print(f"{workload.name:16}", *[cost(workload, *tool) for tool in tools])
        except RunFailed as error:
            print(f"{workload.name:16} failed to run: {error}")
            good = False
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run; by default all")
    parser.add_argument("--skip-held-out", action="store_true", help="leave out held-out ones")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--valgrind", action="store_true", help="check the recorded verdicts")
    mode.add_argument("--record", action="store_true", help="record Valgrind's verdicts anew")
    mode.add_argument("--time", action="store_true", help="time the long workloads")
    options = parser.parse_args()

    known = [workload.name for workload in WORKLOADS]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(known)}")
    workloads = [
        workload
        for workload in WORKLOADS
        if workload.name in (options.names or known)
        and not (options.skip_held_out and workload.held_out)
        and (workload.long or not options.time)
    ]
    if not workloads:
        parser.error("these options leave no workload")
    if options.valgrind or options.record:
        return 0 if check_verdicts(workloads, options.record) else 1
    if not os.access(PADLENS, os.X_OK):
        parser.error(f"cannot run {PADLENS}; build it, or set PADLENS")
    if options.time:
        return 0 if measure(workloads) else 1
    if missing := {workload.name for workload in workloads} - recorded_verdicts().keys():
        parser.error(f"no verdict for {', '.join(sorted(missing))}; use --record")
    return 0 if compare(workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
