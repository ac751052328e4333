"""Randomly damaged binaries and cores must get an answer or an error, soon and in little memory.

Run it for a long check:  python3 tests/damage.py COUNT [SEED]
"""

import os
import random
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import FIXTURES, PADLENS, build, gcore, run

SECONDS, KIBIBYTES = 5, 1 << 20
PACKERS = ["zstd", "lz4", "xz -0", "gzip -1"]


def damaged(rng, content, spans):
    data = bytearray(content)
    for _ in range(rng.choice([1, 2, 8, 50])):
        start, size = rng.choice(spans)
        at = start + rng.randrange(size)
        piece = rng.choice([rng.randbytes(1), rng.randbytes(8), b"\xff" * 4, b"\0" * 4, b"\x1b[2J"])
        data[at : at + len(piece)] = piece
    return data[: rng.randrange(len(data))] if rng.random() < 0.1 else data


def spans_in(path, option, pattern):
    listing = run("readelf", "-W", option, path).stdout
    found = [(int(start, 16), int(size, 16)) for start, size in re.findall(pattern, listing)]
    return [(start, min(size, 1 << 17)) for start, size in found if size] + [(0, 1024)]


def faults(folder, count, seed):
    source = FIXTURES / "programs/population.cpp"
    program = build(folder, source, "-pthread")
    binaries = [
        program,
        build(folder, FIXTURES / "programs/small.cpp", "-c"),
        build(folder, FIXTURES / "programs/values.c", "-gz", compiler="clang-19"),
    ]
    sections = r"\.(?:rela\.)?(?:debug_\w+|symtab) +\w+ +\w+ (\w+) (\w+)"
    originals = [(path.read_bytes(), spans_in(path, "-S", sections)) for path in binaries]
    core = gcore(program)
    # The headers and the notes decide all else, so they get as much damage as memory does.
    memory = spans_in(core, "-l", r"LOAD +(\w+) \w+ \w+ (\w+)")
    notes = spans_in(core, "-l", r"NOTE +(\w+) \w+ \w+ (\w+)")
    originals.append((core.read_bytes(), memory + notes * (len(memory) // 2)))

    def attempt(number):
        rng = random.Random(seed * 1_000_000 + number)
        path = Path(folder) / f"damaged-{number}"
        path.write_bytes(damaged(rng, *originals[number % 4]))
        if number % 4 == 3:
            verb, *words = rng.choice(
                [["census", "--dirty"], ["show", "entries"], ["show", "ring"], ["show", "argc"]]
            )
            reader = rng.choice([[]] * 4 + [["--debugger", "lldb"], ["--debugger", "gdb"]])
            words = [verb, program, "--core", path, *reader, *words]
            if rng.random() < 0.2:
                run("sh", "-c", f'{rng.choice(PACKERS)} <"$0" >"$0.packed"', path)
                packed = Path(f"{path}.packed").replace(path).read_bytes()
                path.write_bytes(damaged(rng, packed, [(0, len(packed))]))
        elif number % 20 < 2:
            words = ["lldb", "--batch", path, "-o", "layout scan", "-o", "layout Sample"]
        else:
            words = rng.choice([["scan", path], ["show", path, "*"], ["reorder", path, "S*"]])
        limits = ["/usr/bin/time", "-qf", "\n%M", "timeout", SECONDS]
        result = run(*limits, PADLENS, *words, check=False)
        said = result.stdout + result.stderr
        # LLDB itself dies of some files as it opens them, before any command of ours.
        if 'HandleCommand(command = "target create' in said:
            return None
        if (
            result.returncode in (0, 1, 2)
            and int(said.split()[-1]) < KIBIBYTES
            and "\x1b" not in said
            and "Stack dump" not in said
        ):
            return path.unlink()
        # It also takes gigabytes for some, with no extension loaded.
        if words[0] == "lldb":
            alone = run(*limits, "lldb-19", "--batch", path, check=False)
            if int(alone.stderr.split()[-1]) >= KIBIBYTES:
                return None
        return f"{words}: status {result.returncode}: {result.stderr[-300:]}"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [fault for fault in pool.map(attempt, range(count)) if fault]


if __name__ == "__main__":
    os.environ["HOME"] = tempfile.mkdtemp()
    found = faults(os.environ["HOME"], int(sys.argv[1]), int([*sys.argv, 1][2]))
    print(*found, f"{len(found)} faults", sep="\n")
    sys.exit(bool(found))
