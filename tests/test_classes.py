"""`layout EXPR` on C++ values: dynamic types, virtual bases and the standard library."""

import pytest
from support import (
    DEBUGGERS,
    FIXTURES,
    LIBSTDCXX,
    MAIN_DEBUGGERS,
    build,
    debug,
    error,
    gcore,
    layouts,
    member,
    parse,
    report,
    values,
    walk,
)

EXPRESSIONS = ["named", "animal", "scanner", "--static scanner", "*this", "own", "var", "library"]


@pytest.fixture(
    scope="module", params=[*DEBUGGERS, "lldb-19 core", "gdb-13 core", "lldb-19 libc++"]
)
def shown(request, classes_program, tmp_path_factory):
    debugger, *variant = request.param.split()
    program = classes_program
    if variant == ["libc++"]:
        flags = ["-stdlib=libc++", "-fstandalone-debug"]
        source = FIXTURES / "programs/classes.cpp"
        program = build(tmp_path_factory.mktemp("llvm"), source, *flags, compiler="clang++-19")
    core = gcore(program) if variant == ["core"] else None
    return layouts(debugger, program, EXPRESSIONS, core=core)


def test_pointers_and_references_show_the_dynamic_type(shown):
    assert shown["named"]["type"] == shown["animal"]["type"] == "zoo::Dog"
    assert shown["named"]["address"] == shown["animal"]["address"]
    assert member(shown["named"], "name")["value"] == '"rex"'


def test_virtual_bases_are_placed_for_a_whole_object_and_for_a_base(shown):
    whole, part = shown["scanner"], shown["--static scanner"]
    assert (whole["type"], part["type"]) == ("Copier", "Scanner")
    for layout in (whole, part):
        assert (member(layout, "serial")["value"], member(layout, "dpi")["value"]) == ("5", "7")


def test_members_of_this_and_a_variable_named_var(shown):
    assert member(shown["*this"], "b")["value"] == values(shown["own"])["b"] == "12"
    assert values(shown["var"])["b"] == "40"


def test_old_content_is_found_in_unused_bytes(shown):
    library = shown["library"]
    data, mask = bytes.fromhex(library["bytes"]), bytes.fromhex(library["unused_mask"])

    def unused_of(name):
        part = member(library, name)
        places = range(part["bit_offset"] // 8, (part["bit_offset"] + part["bit_size"]) // 8)
        return bytes(data[place] for place in places if mask[place])

    assert unused_of("brief").startswith(b" password!")
    assert unused_of("none") == (0x1122334455667788).to_bytes(8, "little")
    assert unused_of("some") == b""
    assert len(unused_of("choice")) == 7


def test_elements_are_reached_without_running_code(classes_program):
    found = layouts("lldb-19", classes_program, ["list[1]", "list[one]", "*owner"])
    assert [values(item)["b"] for item in found.values()] == ["20", "20", "30"]


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_looking_never_changes_the_program(debugger, classes_program):
    looks = ["table[1]", "make()", "calls++", "--json calls", "--json table"]
    looks += ["--call --json make()", "--json calls"]
    *refused, calls, table, made, calls_after = debug(
        debugger, classes_program, [f"layout {text}" for text in looks]
    )
    assert "no key 1" in refused[0] and all("--call" in message for message in refused[1:])
    assert parse(calls)["value"] == "0"
    assert member(parse(table), "_M_node_count")["value"] == "2"
    assert (values(parse(made))["b"], parse(calls_after)["value"]) == ("2", "1")


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_container_gets_a_summary_and_its_insides_on_request(debugger, classes_program):
    folded, opened, listed = debug(
        debugger, classes_program, ["layout dog", "layout --all dog", "layout --json list"]
    )
    assert '"rex"' in folded and "_M_p" not in folded
    assert "_M_p" in opened
    assert parse(listed)["value"] == "size=2 {{97 'a', 10}, {98 'b', 20}}"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Dog", "zoo::Dog"),
        ("class zoo :: Dog", "zoo::Dog"),
        ("Inner", "zoo::Outer::Inner"),
        ("Box<const char*,3>", "zoo::Box<char const*, 3>"),
        ("zoo::Box< unsigned long , 2 >", "zoo::Box<long unsigned int, 2>"),
        ("std::vector<Padded>", "std::vector<Padded, std::allocator<Padded> >"),
    ],
)
def test_names_are_found_as_people_type_them(classes_program, typed, name):
    assert report("show", classes_program, typed)["type"] == name


def test_the_two_abis_of_a_library_class_stay_apart():
    sizes = [
        report("show", LIBSTDCXX, f"std::{version}basic_stringbuf<char>")["size"]
        for version in ("", "__cxx11::")
    ]
    assert sizes == [80, 104]


def test_namesakes_are_listed_not_guessed(classes_program):
    message = error("show", classes_program, "Animal")
    assert "zoo::Animal" in message and "farm::Animal" in message and "classes.cpp" in message


@pytest.mark.parametrize("name", ["zoo::Dog", "Copier", "Pointers", "Padded", "zoo::Outer"])
def test_both_sources_of_types_agree(name, tmp_path_factory):
    source = FIXTURES / "programs/classes.cpp"
    folder = tmp_path_factory.mktemp("sources")
    program = build(folder, source, "-fstandalone-debug", compiler="clang++-19")
    looks = [f"--types-from {source} {name}" for source in ("lldb", "dwarf")]
    api, reader = layouts("lldb-19", program, looks, start=False).values()
    assert api["padding_mask"] == reader["padding_mask"]
    places = [[(part["bit_offset"], part["bit_size"]) for part in walk(x)] for x in (api, reader)]
    assert places[0] == places[1]


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_an_empty_smart_pointer_is_null(debugger, tmp_path):
    source = """#include <memory>
    struct Pair { char a; int b; };
    extern "C" void stop_here() {}
    int main() { std::unique_ptr<Pair> none; stop_here(); }"""
    assert (
        "null pointer"
        in debug(debugger, build(tmp_path, source, compiler="g++"), ["layout *none"])[0]
    )
