#!/usr/bin/python3
"""Scores `census` on real programs against a recorder of their allocations.

Arguments pick programs by parts of their names. Cores are kept for later runs. The last trial makes
a change that census suggests to Ninja, rebuilds it, and measures what that has saved.
"""

from __future__ import annotations

import json
import pickle
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from heap_programs import SAMPLES, TOOLCHAIN, Sample, folder_for, ninja
from programs import JOBS, ROOT, built

# `struct entry` of fixtures/heaps/recorder.c.
ENTRY = struct.Struct("QQ48s")
Blocks = dict[int, tuple[int, bytes]]


def sample_named(name: str) -> Sample:
    saved = folder_for(name) / "sample.pickle"
    if not saved.exists():
        saved.write_bytes(pickle.dumps(SAMPLES[name](saved.parent)))
    sample: Sample = pickle.loads(saved.read_bytes())
    return sample


def recorded_blocks(sample: Sample) -> Blocks:
    entries = ENTRY.iter_unpack(sample.recording.read_bytes())
    return {address: (size, calls) for address, size, calls in entries if address > 1}


def census_of(sample: Sample, *options: str) -> Any:
    words = ["census", str(sample.program), "--core", str(sample.core), "--json", *options]
    return json.loads(subprocess.check_output([str(ROOT / "build/bin/padlens"), *words]))


def functions_at(program: Path, blocks: Blocks) -> dict[int, list[str]]:
    """For each return address, its function and those that this is inlined into."""
    stacks = {calls for _, calls in blocks.values()}
    addresses = {address for calls in stacks for address in memoryview(calls).cast("I")}
    listing = subprocess.check_output(
        ["addr2line", "-afiC", "-e", program], input="\n".join(map(hex, addresses)), text=True
    )
    entries = (entry.splitlines() for entry in re.split(r"^0x", listing, flags=re.MULTILINE)[1:])
    return {int(lines[0], 16): lines[1::2] for lines in entries}


def score(name: str) -> bool:
    sample = sample_named(name)
    blocks, census = recorded_blocks(sample), census_of(sample, "--blocks")
    functions = functions_at(sample.program, blocks)

    @cache
    def verdict(calls: bytes, type_name: str) -> tuple[str, str]:
        stack = [name for address in memoryview(calls).cast("I") for name in functions[address]]
        for function in stack:
            for site, allowed in sample.sites.items():
                if match := re.fullmatch(site, function):
                    pattern = allowed.replace(r"\1", (match.groups() or [""])[0] or "")
                    return "right" if re.fullmatch(pattern, type_name) else "wrong", function
        return "unlabelled", " < ".join(stack[:4])

    by_verdict: Counter[tuple[str, str, str]] = Counter()
    for row in census["heap"]:
        for address in row["addresses"] if row["type"] else []:
            if address in blocks:
                size, calls = blocks[address]
                by_verdict[(*verdict(calls, row["type"]), row["type"])] += size
    total, recorded = census["heap_bytes"], sum(size for size, _ in blocks.values())
    doubtful = {key: size for key, size in by_verdict.items() if key[0] != "right"}
    explained = sum(row["bytes"] for row in census["heap"] if row["type"] or row["held_by"])
    errors = [abs(total / recorded - 1), 1 - explained / total, sum(doubtful.values()) / total]
    print(
        f"{name}: {total:,} bytes, {total / recorded - 1:+.3%} from the recorder's;"
        f" {explained / total:.2%} have a type or a holder,"
        f" {1 - census['unattributed_bytes'] / total:.2%} a type, and {errors[2]:.3%} a type"
        " that is wrong or whose site has no label"
    )
    for (word, function, type_name), size in Counter(doubtful).most_common(4):
        print(f"  {word}: {size:,} bytes from {function[:90]} are {type_name[:60]}")
    counts: Counter[str] = Counter()
    for row in census["types"]:
        counts[row["type"]] += row["count"]
    for type_name, own in sample.own_counts.items():
        errors.append(abs(counts.get(type_name, 0) / own - 1))
        print(f"  {counts.get(type_name, 0):,} {type_name}, and {own:,} by its own count")
    return bool(max(errors) < 0.01)


def footprint(sample: Sample) -> int:
    """With the word that glibc's malloc keeps before each block."""
    return sum(size + 8 for size, _ in recorded_blocks(sample).values())


def promise_is_kept() -> bool:
    """Each member that census calls idle in a Node or an Edge becomes static."""
    before = sample_named("ninja")
    tree = folder_for("ninja-changed") / "tree"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(built("ninja-build", TOOLCHAIN) / "src", tree)
    savings = [
        saving
        for saving in census_of(before)["savings"]
        if saving["kind"] == "idle_members" and saving["type"] in ("Node", "Edge")
    ]
    header = (tree / "graph.h").read_text()
    for saving in savings:
        start = header.index(f"struct {saving['type']} {{")
        end = header.index("\n};", start)
        body = header[start:end]
        for name in (member["name"] for member in saving["members"]):
            body = re.sub(rf"\b{name}\([^()]*\)(?=,| \{{)", "", body)
            body = re.sub(rf"\n  (?=[\w:<>*]+ {name}\b( = \w+)?;)", "\n  static inline ", body)
        body = re.sub(r",(\s*,)+", ",", body)
        header = header[:start] + re.sub(r"(:)\s*,|,(\s*\{\})", r"\1\2", body) + header[end:]
    (tree / "graph.h").write_text(header)
    skipped = re.compile(r"test|bench|win32|msvc|getopt|browse|\.in\.")
    objects = [path.stem + ".o" for path in tree.glob("*.cc") if not skipped.search(path.name)]
    subprocess.run(["make", "-s", JOBS, "CXXFLAGS=-g -O2 -w", *objects], cwd=tree, check=True)
    subprocess.run(["g++", *objects, "-o", "ninja"], cwd=tree, check=True)
    measured = footprint(before) - footprint(ninja(tree.parent, tree / "ninja"))
    promised = sum(saving["bytes"] for saving in savings)
    print(f"ninja-changed: {promised:,} bytes promised, and {measured:,} measured")
    return bool(abs(promised - measured) <= measured / 10)


def main() -> None:
    def is_wanted(name: str) -> bool:
        return all(word in name for word in sys.argv[1:])

    results = [score(name) for name in SAMPLES if is_wanted(name)]
    if is_wanted("ninja-changed"):
        results.append(promise_is_kept())
    sys.exit(0 if results and all(results) else 1)


if __name__ == "__main__":
    main()
