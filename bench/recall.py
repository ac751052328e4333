"""How many of the known leaks padlens finds and names, beside how many Valgrind finds."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measure import PADLENS, ROOT

CASES = ROOT / "fixtures/leaks"


def _cases() -> Iterator[tuple[Path, list[str]]]:
    for case in json.loads((CASES / "expected.json").read_text()):
        yield CASES / case["file"], case.get("types", []) if case["leaks"] else []
    for path in sorted((CASES / "more").glob("*.c*")):
        yield path, path.read_text().splitlines()[0].split()[2:]


def main() -> None:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        program, report = Path(folder, "program"), Path(folder, "report")
        for path, types in _cases():
            for compiler in ("g++", "clang++-19") if path.suffix == ".cpp" else ("gcc", "clang-19"):
                for level in ("-O0", "-O2"):
                    # This Valgrind cannot read clang's DWARF 5.
                    flags = [level, "-gdwarf-4", "-w", "-pthread", "-fno-builtin-memcmp"]
                    subprocess.run([compiler, *flags, path, "-o", program], check=True)
                    ours = [PADLENS, "leaks", "--json", "--output", report, "--", program]
                    subprocess.run(list(map(str, ours)), capture_output=True, cwd=folder)
                    findings = json.loads(report.read_text())["leaks"]
                    proven = {item["type"] for item in findings if item["verdict"] == "leak"}
                    peer = subprocess.run(
                        ["valgrind", "-q", program], capture_output=True, cwd=folder
                    )
                    named, seen = bool(proven & set(types)), b"ninitialised" in peer.stderr
                    counts[f"{level} named by padlens"] += named
                    counts[f"{level} found by Valgrind"] += seen and bool(types)
                    counts["false alarms by padlens"] += bool(proven) and not types
                    if named != seen or (proven and not named):
                        verdicts = [(item["verdict"], item["type"]) for item in findings]
                        print(
                            f"{path.name} {compiler} {level}: Valgrind {seen}, padlens {verdicts}"
                        )
    print(*(f"{count:4} {what}" for what, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main()
