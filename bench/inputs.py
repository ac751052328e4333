"""Real programs from Debian's packages, and made ones of any size."""

from __future__ import annotations

import gzip
import random
import struct
import subprocess
import zlib
from pathlib import Path

from measure import ROOT, Word

FOLDER = ROOT / ".deps/bench"
PROGRAMS = ROOT / "fixtures/bench"
PYTHON = Path("/usr/bin/python3.11d")
_KINDS = ["char", "short", "int", "long", "double", "void *"]


def _run(*command: Word) -> str:
    FOLDER.mkdir(parents=True, exist_ok=True)
    return subprocess.run(command, cwd=FOLDER, check=True, capture_output=True, text=True).stdout


def _largest_file(name: str, pattern: str) -> Path:
    """Of the newest package whose name fits the pattern."""
    path = FOLDER / name
    if not path.exists():
        package = max(
            line.split()[0] for line in _run("apt-cache", "search", "-n", pattern).splitlines()
        )
        _run("apt-get", "download", package)
        (archive,) = FOLDER.glob("*.deb")
        _run("dpkg", "-x", archive, "unpacked")
        max((FOLDER / "unpacked").rglob("*"), key=lambda file: file.lstat().st_size).rename(path)
        _run("rm", "-r", archive, "unpacked")
    return path


def vmlinux() -> Path:
    return _largest_file("vmlinux", r"^linux-image-6\.1\.0-[0-9]+-cloud-amd64-dbg$")


def kernel_btf() -> Path:
    path = FOLDER / "vmlinux.btf"
    if not path.exists():
        _run("objcopy", f"--dump-section=.BTF={path}", vmlinux(), "/dev/null")
    return path


def jvm() -> Path:
    return _largest_file("jvm", "^openjdk-17-dbg$")


def ceph() -> Path:
    return _largest_file("ceph", "^librados2-dbg$")


def graphicsmagick() -> Path:
    return _largest_file("graphicsmagick", "^graphicsmagick-dbg$")


def ns2() -> Path:
    return _largest_file("ns2", "^ns2-dbg$")


def _debug_info_extent(path: Path) -> tuple[int, int]:
    """The section's start in the file, and its size there."""
    fields = _run("readelf", "--sections", "--wide", path).split(" .debug_info ")[1].split()
    return int(fields[2], 16), int(fields[3], 16)


def debug_info_size(path: Path) -> int:
    """As it is stored, which may be compressed."""
    return _debug_info_extent(path)[1]


def deflated_units(path: Path) -> Path:
    """The compressed .debug_info of a file, as a gzip file with the very same stream."""
    packed = path.with_suffix(".units.gz")
    if not packed.exists():
        start, size = _debug_info_extent(path)
        # ELF's header of 24 bytes and zlib's of two come before the stream, and a checksum after.
        stream = path.read_bytes()[start + 26 : start + size - 4]
        units = zlib.decompress(stream, -zlib.MAX_WBITS)
        trailer = struct.pack("<II", zlib.crc32(units), len(units))
        packed.write_bytes(gzip.compress(b"")[:10] + stream + trailer)
    return packed


def compiled(source: Path, *flags: str) -> Path:
    path = FOLDER / (source.stem + "".join(flags))
    if not path.exists():
        _run("g++" if source.suffix == ".cpp" else "gcc", "-g", source, *flags, "-o", path)
    return path


def _made(name: str, source: str) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{name}.c"
    if not path.exists():
        path.write_text(source + "\nvoid stop_here(void) {}\nint main(void) { stop_here(); }\n")
    return compiled(path)


def _members(rng: random.Random, count: int) -> str:
    return " ".join(f"{rng.choice(_KINDS)} m{index};" for index in range(count))


def leaves(count: int) -> Path:
    """A global `tree` with that many leaves, a hundred in each of its members."""
    parts = " ".join(f"struct Part p{index};" for index in range(count // 100))
    part = f"struct Part {{ {_members(random.Random(1), 100)} }};"
    return _made(f"leaves{count}", f"{part} struct Tree {{ {parts} }} tree, twin;")


def wide(count: int) -> Path:
    return _made(f"wide{count}", f"struct Wide {{ {_members(random.Random(2), count)} }} wide;")


def records(count: int, changed: bool = False) -> Path:
    """All are distinct. `changed` gives one in a hundred another member."""
    rng = random.Random(3)
    more = ["int more;" * changed, *[""] * 99]
    lines = (f"struct R{n} {{ {_members(rng, 8)} {more[n % 100]} }} r{n};" for n in range(count))
    return _made(f"records{count}{'-changed' * changed}", "\n".join(lines))


def core_of(program: Path, *arguments: str, stop: str = "stop_here") -> Path:
    path = FOLDER / f"{program.name}-{'-'.join(arguments)}.core"
    if not path.exists():
        commands = [f"break {stop}", "run " + " ".join(arguments), f"gcore {path}"]
        _run("gdb", "-batch", *(word for text in commands for word in ("-ex", text)), program)
    return path
