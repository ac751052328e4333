"""`layout EXPR` on C values, live and from a core, in every debugger."""

import re

import pytest
from support import (
    DEBUGGERS,
    MAIN_DEBUGGERS,
    build,
    debug,
    flat,
    gcore,
    layouts,
    member,
    parse,
    report,
    set_bytes,
    values,
)

EXPRESSIONS = [
    "scalars",
    "shapes",
    "dirty",
    "first.next",
    "*message",
    "shapes.pairs[index]",
    "shapes.pairs[3].number",
    "*(struct Pair *)&pair",
    "anonymous",
    "nameless",
    "-- scan",
    "var pair",
]


@pytest.fixture(scope="module", params=[*DEBUGGERS, "lldb-19 core", "gdb-13 core"])
def shown(request, values_program):
    debugger, *is_core = request.param.split()
    core = gcore(values_program) if is_core else None
    return layouts(debugger, values_program, EXPRESSIONS, core=core)


def test_each_kind_of_scalar_has_its_value(shown):
    found = values(shown["scalars"])
    assert re.fullmatch(r'0x[0-9a-f]+ "hello"', found.pop("text"))
    assert found.pop("function").endswith(" <answer>")
    assert found.pop("pair").endswith(" <pair>")
    assert found == {
        "tiny": "-5",
        "huge": str(2**64 - 1),
        "wide": str(-(2**100)),
        "yes": "true",
        "letter": "120 'x'",
        "single": "0.25",
        "twice": "-1.5",
        "extended": "3.125",
        "both": "1 + 2i",
        "colour": "BLUE",
        "no_colour": "7",
        "rights": "READ | RUN",
        "negative": "-3",
        "wider": "70000",
        "in_bits": "GREEN",
    }


def test_arrays_unions_and_text(shown):
    shapes = shown["shapes"]
    assert (member(shapes, "pairs")["count"], member(shapes, "pairs")["stride"]) == (40, 8)
    assert member(shapes, "word")["value"] == str(0x04030201)
    assert values(member(shapes, "point")) == {"x": "-1", "y": "2"}
    name = member(shapes, "name")
    assert name["value"] == '"bob"'
    start = name["bit_offset"] // 8
    assert set_bytes(shapes["unused_mask"]) == list(range(start + 4, start + 12))


def test_padding_says_what_it_holds(shown):
    text, fill, pointer = (hole["content"] for hole in shown["dirty"]["holes"])
    assert text == 'text "hunter2"'
    assert "fill" in fill and "a5" in fill
    assert re.fullmatch("part of a (stack )?pointer", pointer)


def test_expressions_are_taken_as_typed(shown):
    assert values(shown["first.next"])["id"] == "2"
    assert values(shown["shapes.pairs[index]"])["number"] == "33"
    assert shown["shapes.pairs[3].number"]["value"] == "33"
    assert values(shown["*(struct Pair *)&pair"]) == {"tag": "112 'p'", "number": "7"}
    assert values(shown["anonymous"])["b"] == "2"
    assert shown["nameless"]["type"] == "Nameless"
    assert values(shown["*message"])["body"] == '"payload"'
    assert values(shown["-- scan"])["tag"] == "115 's'"
    assert shown["var pair"]["address"] == shown["*(struct Pair *)&pair"]["address"]


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_the_table(debugger, values_program):
    commands = ["shapes", "--all shapes", "--depth 1 shapes", "--grid dirty", "wire", "straddle"]
    commands += ["counters", "", "hostile", "--ascii dirty", "scalars"]
    outputs = debug(debugger, values_program, [f"layout {text}" for text in commands])
    out = dict(zip(commands, outputs, strict=True))
    assert "same as [4]" in out["shapes"] and "[39]" not in out["shapes"]
    assert "[39]" in out["--all shapes"] and "same as" not in out["--all shapes"]
    assert "number" not in out["--depth 1 shapes"]
    assert "68 75 6e 74 65 72 32" in flat(out["--grid dirty"])
    assert "misaligned" in out["wire"]
    assert "straddles" in out["straddle"]
    assert re.findall(r"shares a cache line with (\w+)", out["counters"]) == ["lock", "hits"]
    assert re.search(r"dirty .* not zero", out[""]) and "first" in out[""]
    assert "\x1b" not in out["hostile"] and "[2Jb" in out["hostile"]
    assert out["--ascii dirty"].isascii()
    assert max(len(line) for text in outputs for line in text.splitlines()) <= 80


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_bad_input_gets_one_message_and_the_debugger_carries_on(debugger, values_program):
    expected = {
        "scalarz": "'scalars'?",
        "null": "null pointer",
        "wild": "wild pointer",
        "hidden": "incomplete",
        "pair.number = 5": "--call",
        "answer()": "--call",
        "pair.nothing": "cannot evaluate",
        "pair --grd": "Did you mean '--grid'",
        "pair --depth x": "whole number",
    }
    commands = [f"layout {text}" for text in expected] + ["layout --json pair", "continue"]
    *errors, after, _, exited = debug(debugger, values_program, [*commands, "layout dirty"])
    for wanted, message in zip(expected.values(), errors, strict=True):
        assert wanted in message and len(message.splitlines()) == 1
    assert values(parse(after))["number"] == "7"
    assert "exited" in exited


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_a_type_needs_no_process(debugger, values_program):
    names = ["Pair", "struct   Pair", "Nameless"]
    found = layouts(debugger, values_program, names, start=False)
    assert [item["padding_mask"] for item in found.values()] == ["00ffffff00000000"] * 3
    assert found["Pair"] == report("show", values_program, "Pair")


@pytest.mark.parametrize("debugger", ["lldb-19", "lldb-14"])
@pytest.mark.parametrize("hook", ["breakpoint command add 1", "target stop-hook add"])
def test_hooks_see_the_thread_that_stopped(debugger, hook, values_program):
    command = "-o 'layout --json mine'"
    commands = ["breakpoint set -p 'in thread' -f values.c", f"{hook} {command}", "run"]
    *_, stopped = debug(debugger, values_program, commands, start=False)
    assert values(parse(stopped))["number"] == "77"


def test_output_goes_to_a_file_but_never_over_an_input(values_program, tmp_path):
    before = values_program.read_bytes()
    commands = [f"layout pair --output {path}" for path in (tmp_path / "out", values_program)]
    _, refused = debug("lldb-19", values_program, commands)
    assert "number" in (tmp_path / "out").read_text()
    assert "would overwrite" in refused and values_program.read_bytes() == before


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_pointer_arithmetic_macros_local_types_and_a_librarys_global(debugger, tmp_path):
    pair = "struct Pair { char a; int b; };"
    build(tmp_path, pair + "struct Pair shared = {1, 2};", "-shared", "-fPIC", name="libshared.so")
    source = (
        pair
        + """extern struct Pair shared;
    #define POP (row[--top])
    void stop_here(void) { struct Own { char c[3]; } own = {0}; }
    int main(void) {
        struct Own { long l; } own = {0};
        struct Pair row[] = {{0, 10}, {0, 11}}, *p = row;
        int top = 2;
        shared.b = 99;
        stop_here();
    }"""
    )
    program = build(tmp_path, source, "-g3", tmp_path / "libshared.so", name="main")
    looks = ["POP", "--json top", "--json p+1", "--json struct Own", "--json shared"]
    refused, *rest = debug(debugger, program, [f"layout {text}" for text in looks])
    top, second, own, shared = map(parse, rest)
    assert "--call" in refused and top["value"] == "2"
    assert (values(second)["b"], own["size"], values(shared)["b"]) == ("11", 8, "99")


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_thread_local_is_called_one(debugger, tmp_path):
    source = """_Thread_local struct Own { char a; int b; } own; struct Own *pointer;
    void stop_here(void) {} int main(void) { pointer = &own; stop_here(); }"""
    assert "(thread-local)" in debug(debugger, build(tmp_path, source), ["layout pointer"])[0]


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_variable_length_array_has_its_length(compiler, debugger, tmp_path):
    source = """struct Pair { char tag; long number; };
    void stop_here(void) {}
    void fill(int count) { struct Pair some[count][2]; some[0][0].tag = 1; count < 5 ? fill(count + 2) : stop_here(); }
    int main(void) { fill(3); }"""
    program = build(tmp_path, source, compiler=compiler)
    inner, _, outer = debug(debugger, program, ["layout --json some", "up", "layout --json some"])
    assert (parse(inner)["size"], parse(outer)["size"]) == (5 * 32, 3 * 32)
