"""Core dumps: truncated, of other architectures, of other builds, and of a real program."""

import re

import pytest
from support import (
    MAIN_DEBUGGERS,
    PYTHON_DBG,
    build,
    debug,
    dumped_core,
    error,
    gcore,
    layouts,
    member,
    parse,
    report,
    run,
    values,
)

FREESTANDING = """
struct Mixed { char tag; long long big; unsigned low : 3, high : 9; void *self; double real; };
struct Mixed mixed = {'m', -2, 5, 300, 0, 1.5};
// LLDB opens a core only if this note says that the program is for Linux.
__attribute__((section(".note.ABI-tag"), aligned(4), used)) static const struct {
    int name_size, size, kind; char name[4]; int system, version[3];
} note = {4, 16, 1, "GNU", 0, {3, 2, 0}};
void _start(void) { mixed.self = &mixed; mixed.tag = 'n'; __builtin_trap(); }
"""


@pytest.mark.parametrize(
    ("target", "qemu", "size"),
    [
        ("s390x-linux-gnu", "s390x", 40),
        ("aarch64-linux-gnu", "aarch64", 40),
        ("armv7-linux-gnueabihf", "arm", 32),
        ("i386-linux-gnu", "i386", 28),
    ],
)
@pytest.mark.x86_64
def test_cores_of_other_architectures(target, qemu, size, tmp_path):
    flags = [f"--target={target}", "-nostdlib", "-static", "-fuse-ld=lld"]
    program = build(tmp_path, FREESTANDING, *flags, compiler="clang-19")
    core = dumped_core(tmp_path, f"qemu-{qemu}", program)
    layout = report("show", program, "--core", core, "mixed")
    found = values(layout)
    assert layout["size"] == size and found.pop("self").endswith("<mixed>")
    assert found == {"tag": "110 'n'", "big": "-2", "low": "5", "high": "300", "real": "1.5"}


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_what_a_truncated_core_lacks_is_unavailable_not_the_files_initial_value(debugger, tmp_path):
    source = """struct Big { int first; char middle[100000]; int last; } big = {1, {1}, 1};
    int main(void) { big.first = big.last = 0x5eed5eed; __builtin_trap(); }"""
    program = build(tmp_path, source)
    core = dumped_core(tmp_path, program)
    content = core.read_bytes()
    core.write_bytes(content[: content.index(b"\xed\x5e\xed\x5e\x01") + 50000])
    found = values(report("show", program, "--core", core, "--debugger", debugger, "big"))
    assert (found["first"], found["last"]) == (str(0x5EED5EED), None)


def test_bad_cores_are_named(values_program, classes_program, tmp_path):
    (tmp_path / "text").write_text("hello")
    assert "core dump" in error("show", values_program, "--core", tmp_path / "text", "pair")
    assert "No such file" in error("show", values_program, "--core", tmp_path / "none", "pair")
    other = gcore(classes_program)
    assert "not of this build" in error("show", values_program, "--core", other, "pair")


def test_the_shell_falls_back_to_gdb(values_program, tmp_path):
    (tmp_path / "gdb").symlink_to("/usr/bin/gdb")
    words = ["show", values_program, "--core", gcore(values_program), "shapes.pairs[1 + 2]"]
    assert values(report(*words, env={"PATH": str(tmp_path)}))["number"] == "33"


@pytest.mark.x86_64
def test_optimised_out_pieces_are_unavailable(tmp_path):
    source = """struct Two { long kept; long lost; };
    __attribute__((noinline)) void stop_here(void) { __asm__ volatile("" ::: "memory"); }
    __attribute__((noinline)) long next(void) { static long n = 40; return ++n; }
    int main(void) { struct Two two; two.kept = next(); two.lost = next(); next(); stop_here(); return two.kept + next(); }"""
    program = build(
        tmp_path,
        source.replace("long next", "__attribute__((noipa)) long next").replace(
            "void stop_here", "__attribute__((noipa)) void stop_here"
        ),
        "-O2",
    )
    for debugger in MAIN_DEBUGGERS:
        assert values(layouts(debugger, program, ["two"])["two"]) == {"kept": "41", "lost": None}


@pytest.mark.x86_64
def test_python_live_and_from_a_core_of_that_process(tmp_path):
    looks = ["_PyRuntime", "_PyRuntime._main_interpreter.config", "co"]
    commands = [f"layout --json {text}" for text in looks]
    checks = ["print sizeof(_PyRuntime)", "print co->ob_refcnt", f"gcore {tmp_path}/core"]
    *live, size, references, _ = debug(
        "gdb-13", PYTHON_DBG, commands + checks, stop="PyEval_EvalCode", arguments="-c pass"
    )
    runtime, config, code = live = [parse(output) for output in live]
    assert runtime["size"] == int(size.split()[-1])
    assert values(code)["ob_refcnt"] == references.split()[-1]
    assert member(code, "ob_type")["value"].endswith("<PyCode_Type>")
    assert values(config)["run_command"].endswith(' L"pass\\n"')
    dumped = layouts("lldb-19", PYTHON_DBG, looks, stop=None, core=tmp_path / "core")
    assert list(dumped.values()) == live


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_the_locals_of_a_program_that_aborted(debugger, tmp_path):
    source = """#include <assert.h>
    struct Request { char kind; long value; };
    void check(void) { struct Request req = {1, 2}; assert(req.value == 3); }
    int main(void) { struct Request req = {1, 7}; check(); }"""
    program = build(tmp_path, source)
    core = dumped_core(tmp_path, program)
    words = ["show", program, "--core", core, "req", "--debugger", debugger]
    assert values(report(*words))["value"] == "2"
    trace = (
        run("gdb", "-batch", "-ex", "bt", program, core)
        if debugger == "gdb"
        else run("lldb-19", "--batch", "-o", "bt", program, "--core", core)
    )
    depth = re.search(r"#(\d+):? .*\bmain\b", trace.stdout[trace.stdout.rindex("#0") :])[1]
    assert values(report(*words, "--frame", depth))["value"] == "7"
    assert "no frame 99" in error(*words, "--frame", "99")
