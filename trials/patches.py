#!/usr/bin/python3
"""Patches every reorderable record of Redis and Ninja, rebuilds them, and compares the sizes.

A patch leaves positional initialisers as they are, so files that have some may not compile.
Those are listed, and the sizes are read from all the others.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from programs import FOLDER, JOBS, ROOT, run_script, source_tree

# For each package, how to build it and what that makes.
PROGRAMS = {
    "redis": (
        f"make -C src {JOBS} MALLOC=libc OPTIMIZATION=-O0 CFLAGS='-std=gnu17 -fpermissive -w'"
        " redis-server",
        "src/redis-server",
    ),
    "ninja-build": (
        "cmake -B out -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Debug"
        f" -DCMAKE_POLICY_VERSION_MINIMUM=3.5 && make -C out {JOBS} ninja",
        "out/ninja",
    ),
}


def padlens(tree: Path, *words: str) -> Any:
    command = [str(ROOT / "build/bin/padlens"), *words, "--json"]
    return json.loads(subprocess.run(command, cwd=tree, stdout=subprocess.PIPE).stdout)


def object_files(tree: Path) -> list[str]:
    """Those of the program itself that have types."""
    paths = [*tree.glob("src/*.o"), *tree.glob("out/CMakeFiles/*ninja*.dir/src/*.o")]
    return sorted(
        str(path.relative_to(tree)) for path in paths if b"debug_info" in path.read_bytes()
    )


def wrong_sizes(package: str) -> int:
    script, program = PROGRAMS[package]
    tree = FOLDER / package / "patched"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(source_tree(package), tree, symlinks=True)
    run_script(script, tree)
    answer = padlens(tree, "reorder", program, "*", "--patch")
    own = {item["type"] for item in padlens(tree, "scan", program, "--source", ".")["types"]}
    wanted = [
        item for item in answer["types"] if item["best_size"] < item["size"] and item["type"] in own
    ]
    (tree / "fix.patch").write_text(answer["patch"])
    before = object_files(tree)
    for name in before:
        (tree / name).unlink()
    run_script(f"patch -p1 -i fix.patch && (MAKEFLAGS=-k; export MAKEFLAGS; {script}; true)", tree)
    after = object_files(tree)

    scanned = padlens(tree, "scan", *after)["types"]
    sizes = {(item["type"], item["size"]) for item in scanned}
    patched = [item for item in wanted if not item["declined"]]
    # A record that holds another patched one may end up smaller than its own promise.
    names = {item["type"] for item in patched}
    holders = {
        item["type"]
        for item in scanned
        if any(member.get("record") in names for member in item["members"])
    }
    other = [
        item
        for item in patched
        if not any(
            name == item["type"]
            and (size == item["best_size"] or (name in holders and size < item["best_size"]))
            for name, size in sizes
        )
    ]
    print(f"{package}: {len(patched)} of {len(wanted)} patched, {len(other)} with another size")
    print(f"  no longer compile: {', '.join(sorted({*before} - {*after})) or 'none'}")
    for item in wanted:
        if item["declined"]:
            print(f"  {item['type']} is declined: {item['declined']}")
    for item in other:
        found = [size for name, size in sizes if name == item["type"]]
        print(f"  {item['type']} takes {found}, not {item['best_size']}")
    return len(other)


if __name__ == "__main__":
    sys.exit(sum(map(wrong_sizes, sys.argv[1:] or PROGRAMS)) != 0)
