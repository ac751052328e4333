#!/usr/bin/python3
"""Holds `padlens diff` against `abidiff`, on three libraries as Debian 12 and 13 have them."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path

from programs import JOBS, ROOT, run_script, source_tree

# Other trials copy these trees, and build in a folder named `out`.
CMAKE = (
    "cmake -B release -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=Debug -DBUILD_TESTING=OFF"
    " -DSNAPPY_BUILD_TESTS=OFF -DSNAPPY_BUILD_BENCHMARKS=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
)
# abidiff 2.2 reads the debug info of the compilers of its own time.
COMPILERS = {"CC": "gcc-12", "CXX": "g++-12"}
TARGETS = {"tinyxml2": "tinyxml2", "libuv1": "uv", "snappy": "snappy"}


def library(package: str, suite: str) -> Path:
    tree = source_tree(package, suite)
    pattern = f"release/lib{TARGETS[package]}.so"
    if not (tree / pattern).exists():
        run_script(f"{CMAKE} && make -C release {JOBS} {TARGETS[package]}", tree, COMPILERS)
    return tree / pattern


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    for package in TARGETS:
        pair = [library(package, suite) for suite in ("bookworm", "trixie")]
        answer = json.loads(output_of(ROOT / "build/bin/padlens", "diff", *pair, "--json"))
        ours = {item["type"] for item in answer["changes"] if not item["caused_by"]}
        report = output_of("abidiff", "--leaf-changes-only", "--no-show-locs", *pair)
        theirs = set(re.findall(r"(?m)^'(?:struct|class|union|enum) (.*)' changed", report))
        print(f"{package}: {answer['compared']} types compared")
        for title, names in (
            ("both", ours & theirs),
            ("padlens", ours - theirs),
            ("abidiff", theirs - ours),
        ):
            print(f"  {title}: {', '.join(sorted(names)) or 'none'}")


if __name__ == "__main__":
    main()
