"""Builds programs and drives padlens through each of its interfaces."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures"
BUILD = Path(os.environ.get("PADLENS_BUILD", ROOT / "build"))
PADLENS = BUILD / "bin/padlens"
PACKAGE_PARENT = BUILD / "lib/padlens/python"
DEPS = ROOT / ".deps"
PYTHON_DBG = str(DEPS / "debian-12/usr/bin/python3.11d")
LIBSTDCXX = "/usr/lib/x86_64-linux-gnu/debug/libstdc++.so.6"
TIMEOUT = 120
MACHINE = platform.machine()


def on_x86_64(*values):
    """A case of a parametrised test that only that processor has."""
    return pytest.param(*values, marks=pytest.mark.x86_64)


def case_in_file(case, *more, **options):
    """A case from a cases.json, which may name the only processor that has it."""
    marks = [getattr(pytest.mark, case["on"])] if "on" in case else []
    return pytest.param(case, *more, marks=marks, **options)


def unpacked_llvm(version):
    return DEPS / ("llvm-22" if version == 22 else "debian-12") / f"usr/lib/llvm-{version}"


def _unpacked_lldb(version):
    llvm = unpacked_llvm(version)
    return {
        "PADLENS_LLDB": str(llvm / "bin/lldb"),
        "LD_LIBRARY_PATH": f"{llvm}/lib:{llvm.parent}/x86_64-linux-gnu",
        "LLDB_DEBUGSERVER_PATH": str(llvm / "bin/lldb-server"),
        "PYTHONPATH": ":".join(map(str, llvm.glob("lib/python3*/*-packages"))),
    }


DEBUGGERS = {
    "lldb-19": {"PADLENS_LLDB": "lldb-19"},
    "lldb-14": _unpacked_lldb(14) | {"PYTHONHOME": str(DEPS / "debian-12/usr")},
    "lldb-22": _unpacked_lldb(22),
    "gdb-13": {"PADLENS_GDB": "gdb"},
    "gdb-new": {"PADLENS_GDB": str(DEPS / "conda/bin/gdb")},
}
# GDB loads these by itself only for a libstdc++ that Debian has installed.
GDB_PRINTERS = (
    "python import sys; sys.path.append('/usr/share/gcc/python'); "
    "import libstdcxx.v6; libstdcxx.v6.register_libstdcxx_printers(None)"
)
MAIN_DEBUGGERS = ["lldb-19", "gdb-13"]


def run(*command, env=None, check=True, **options):
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=options.pop("timeout", TIMEOUT),
        env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
        **options,
    )
    assert not check or result.returncode == 0, (
        f"{command}\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
    )
    return result


def padlens(*words, status=0, **options):
    result = run(PADLENS, *words, check=False, **options)
    assert result.returncode == status, f"{words}\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
    return result


def report(*words, **options):
    return json.loads(padlens(*words, "--json", **options).stdout)


def error(*words):
    return padlens(*words, status=2).stderr


def build(folder, source, *flags, compiler=None, name=None):
    """`source` is a path, or the text of a C file, or of a C++ file if the compiler is one."""
    folder = Path(folder)
    if not isinstance(source, Path):
        path = folder / f"{name or 'source'}{'.cpp' if compiler and '++' in compiler else '.c'}"
        path.write_text(source)
        source = path
    is_cxx = source.suffix == ".cpp"
    output = folder / (name or source.stem)
    run(
        compiler or ("g++" if is_cxx else "gcc"),
        *(["-std=c++20"] if is_cxx else []),
        "-g",
        "-w",
        source,
        *flags,
        "-o",
        output,
        cwd=folder,
    )
    return output


def clang_for(target):
    """clang 19 aligns a short to 2 on AVR, where gcc and later clangs do not."""
    return "clang-22" if target == "avr" else "clang-19"


def clang_target(target):
    """The options that make clang lay types out for one of the targets of `abi`."""
    is_gcc = target.endswith("-gcc")
    return [f"--target={target.removesuffix('-gcc')}", *(["-fshort-enums"] if is_gcc else [])]


def debug(
    debugger, program, commands, *, stop="stop_here", core=None, arguments="", env=None, start=True
):
    """Runs each command, even after one fails, and returns what each printed."""
    is_lldb = debugger.startswith("lldb")
    lines = []
    if start and stop and not core:
        lines += [f"b {stop}", f"run {arguments}".strip()]
    if start and stop == "stop_here":
        lines.append("up")
    for command in commands:
        lines += ["settings show auto-confirm" if is_lldb else "echo \\n@@\\n", command]
    if is_lldb:
        script = Path(os.environ["HOME"]) / f"commands-{os.getpid()}"
        script.write_text("\n".join(lines) + "\n")
        words = [
            "lldb",
            "--batch",
            "-O",
            "settings set interpreter.echo-commands false",
            "-o",
            f"command source -e 0 -c 0 {script}",
        ]
    else:
        words = [
            "gdb",
            "-batch",
            "-iex",
            "set debuginfod enabled off",
            "-iex",
            "set breakpoint pending on",
            "-iex",
            GDB_PRINTERS,
        ]
        words += [word for line in lines for word in ("-ex", line)]
    words += [*([program] if program else []), *(["--core", core] if core else [])]
    result = subprocess.run(
        [str(word) for word in [PADLENS, *words]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
        env={**os.environ, "LC_ALL": "C.UTF-8", **DEBUGGERS[debugger], **(env or {})},
    )
    # LLDB 19 says this, at any moment, of every union that gcc gave an array.
    said = re.sub(r"error: \S+ 0x\w+: DW_TAG_member .*\n", "", result.stdout)
    outputs = [
        part.strip("\n")
        for part in re.split(r"^(?:@@|auto-confirm .*)$", said, flags=re.MULTILINE)[1:]
    ]
    assert result.returncode in (0, 1) and len(outputs) == len(commands), result.stdout
    return outputs


def parse(output):
    start = output.find('{\n "format"')
    assert start >= 0, output
    return json.JSONDecoder().raw_decode(output[start:])[0]


def layouts(debugger, program, expressions, **options):
    outputs = debug(debugger, program, [f"layout --json {text}" for text in expressions], **options)
    return dict(zip(expressions, map(parse, outputs), strict=True))


def gcore(program, stop="stop_here", arguments=""):
    core = Path(os.environ["HOME"]) / f"{Path(program).name}-{os.urandom(4).hex()}.core"
    run(
        "gdb",
        "-nx",
        "-batch",
        "-ex",
        f"b {stop}",
        "-ex",
        f"run {arguments}",
        "-ex",
        f"gcore {core}",
        program,
    )
    return core


def dumped_core(folder, *command):
    """The core that the kernel, or qemu-user, writes when the command crashes."""
    folder = Path(folder) / "crash"
    folder.mkdir()
    run("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *command, cwd=folder, check=False)
    cores = sorted(folder.glob("qemu_*.core")) or sorted(folder.glob("core*"))
    assert cores, "no core was written: /proc/sys/kernel/core_pattern must be a plain name"
    return cores[0]


def walk(node):
    for member in node["members"]:
        yield member
        yield from walk(member)


def member(node, name):
    return next(found for found in walk(node) if found["name"] == name)


def values(node):
    return {found["name"]: found["value"] for found in node["members"]}


def set_bytes(mask):
    return [index for index, byte in enumerate(bytes.fromhex(mask)) if byte]


def flat(text):
    """Text with its line breaks and runs of spaces as single spaces."""
    return " ".join(text.split())
