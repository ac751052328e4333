"""The Python API, and that every interface gives the same JSON."""

import struct
import threading

import padlens
import pytest
from support import (
    DEBUGGERS,
    LIBSTDCXX,
    PACKAGE_PARENT,
    build,
    debug,
    gcore,
    layouts,
    parse,
    report,
    walk,
)


@pytest.fixture(scope="module")
def binary(values_program):
    return padlens.open(values_program)


def test_a_type_as_objects(binary):
    pair = binary.type("struct Pair")
    assert (pair.name, pair.size, pair.align, pair.padding_bits) == ("Pair", 8, 4, 24)
    assert [(item.name, item.bit_offset) for item in pair.members] == [("tag", 0), ("number", 32)]
    assert pair.holes == (padlens.Hole(8, 24),)
    assert pair.padding_mask == bytes.fromhex("00ffffff00000000")
    assert pair.declared_at[0].endswith("values.c") and "padding" in str(pair)
    assert {"Pair", "Nameless", "Wire"} <= {record.name for record in binary}
    assert [record.name for record in binary.find("Sca*")] == ["Scalars"]


def test_bytes_are_annotated(binary):
    pair = binary.type("Pair")
    value = pair.annotate(bytearray(b"xold" + struct.pack("<i", -4)))
    assert (value["number"].value, value.holes[0].content) == ("-4", 'text "old"')
    assert pair.on("s390x-linux-gnu").annotate(b"x\0\0\0\0\0\0\1")["number"].value == "1"


def test_the_verbs(binary, values_program):
    dirty = binary.type("Dirty")
    assert dirty.best_size == 32
    assert dirty.reorder() == report("reorder", values_program, "Dirty")
    assert dirty.why() == report("why", values_program, "Dirty")
    assert padlens.run("scan", values_program).json == report("scan", values_program)
    assert padlens.run("scan", values_program, "--no-padding", "Pair").found


def test_leaks(tmp_path):
    source = """#include <string.h>
    int main(void) { struct { char a; long b; } x, y; x.a = y.a = x.b = y.b = 1; return !!memcmp(&x, &y, sizeof x); }"""
    result = padlens.run("leaks", "--", build(tmp_path, source, "-fno-builtin-memcmp"))
    assert result.found and result.json["leaks"][0]["sink"]["function"] == "memcmp"


def test_errors_are_exceptions(binary, tmp_path):
    with pytest.raises(padlens.Error, match="No such file"):
        padlens.open(tmp_path / "absent")
    with pytest.raises(padlens.Error, match="Did you mean 'Pair'"):
        binary.type("Piar")
    with pytest.raises(padlens.Error, match="takes 8 bytes"):
        binary.type("Pair").annotate(b"short")
    with pytest.raises(TypeError, match="SBValue"):
        padlens.inspect(5)


def test_long_calls_let_other_threads_run():
    scanning = threading.Thread(target=padlens.run, args=("scan", LIBSTDCXX))
    ticks = []
    scanning.start()
    while scanning.is_alive():
        ticks.append(scanning.join(0.001))
    assert len(ticks) > 10


@pytest.mark.parametrize(
    ("debugger", "script", "value"),
    [
        ("lldb-19", "script", "lldb.frame.FindVariable('dirty')"),
        ("gdb-13", "python", "gdb.parse_and_eval('dirty')"),
        ("gdb-new", "python", "gdb.parse_and_eval('&dirty')"),
    ],
)
def test_a_debuggers_value(debugger, script, value, values_program):
    code = f"import sys, json; sys.path.append('{PACKAGE_PARENT}'); import padlens"
    code += f"; print(json.dumps(padlens.inspect({value}).json, indent=1))"
    inspected, shown = debug(debugger, values_program, [f"{script} {code}", "layout --json dirty"])
    assert parse(inspected) == parse(shown)


def without_summaries(layout):
    for node in [layout, *walk(layout)]:
        if node["type"].startswith("std::") and node["members"]:
            node["value"] = None
    return layout


@pytest.mark.parametrize(
    ("program", "names"),
    [
        ("values_program", ["scalars", "shapes", "wire", "counters", "anonymous", "nameless"]),
        ("classes_program", ["box", "outer", "pointers"]),
    ],
)
def test_every_interface_gives_the_same_json(program, names, request):
    program = request.getfixturevalue(program)
    core = gcore(program)
    shell = [
        {"format": 1, **item} for item in report("show", program, "--core", core, *names)["types"]
    ]
    for debugger in DEBUGGERS:
        assert list(layouts(debugger, program, names, core=core).values()) == shell, debugger
    for layout in (layout for layout in shell if "anonymous" not in layout["type"]):
        assert padlens.open(program).type(layout["type"]).json == report(
            "show", program, layout["type"]
        )


def test_both_debuggers_agree_on_library_types(classes_program):
    core = gcore(classes_program)
    names = ["library", "dog", "copier", "list", "table"]
    lldb, gdb = (
        [
            without_summaries(x)
            for x in layouts(debugger, classes_program, names, core=core).values()
        ]
        for debugger in ("lldb-19", "gdb-13")
    )
    assert lldb == gdb


def test_in_and_iteration(tmp_path):
    path = build(tmp_path, "struct In { int x; }; struct Out { char a; struct In in; } out;", "-c")
    binary = padlens.open(path)
    assert "struct Out" in binary and "Absent" not in binary
    outer = binary.type("Out")
    assert [member.name for member in outer] == ["a", "in"]
    assert "a" in outer and "x" not in outer and "x" in outer["in"]
    assert len(padlens.run("scan", path, "--min-size", 8).json["types"]) == 1
    with pytest.raises(padlens.Error, match="--no-padding"):
        padlens.run("scan", "--help")
