"""Standard types, read by the core. Every expected value stands in the program's source."""

import random
import re

import pytest
from support import (
    FIXTURES,
    MAIN_DEBUGGERS,
    build,
    debug,
    error,
    gcore,
    layouts,
    member,
    padlens,
    parse,
    report,
    unpacked_llvm,
    values,
)

SOURCE = FIXTURES / "programs/standard.cpp"
HELD = {
    "brief": '"hi"',
    "lengthy": '"a text that is too long to stay inside"',
    "wide": 'L"wide"',
    "view": '"seen"',
    "vector": "size=3 {1, 2, 3}",
    "lines": "size=2 {{120 'x', 10}, {121 'y', 20}}",
    "flags": "size=3 {true, false, true}",
    "words": 'size=2 {"one", "two"}',
    "nothing": "size=0",
    "deque": "size=2999 {1, 2, 3, 4, ...}",
    "list": "size=3 {1, 2, 3}",
    "forward": "size=3 {1, 2, 3}",
    "stack": "size=1 {5}",
    "span": "size=3 {4, 5, 6}",
    "fixed_span": "size=3 {4, 5, 6}",
    "set": "size=3 {1, 2, 3}",
    "map": "size=2 {-5: {97 'a', 50}, 7: {98 'b', 70}}",
    "by_name": 'size=2 {"a b]": 2, "key": 1}',
    "by_colour": "size=1 {kGreen: 103 'g'}",
    "multimap": "size=2 {1: 10, 1: 11}",
    "index": 'size=1 {"only": 9}',
    "by_id": "size=1 {42: {99 'c', 420}}",
    "hashed": "size=1 {8}",
    "owner": "ADDRESS",
    "nobody": "nullptr",
    "shared": "ADDRESS (2 owners)",
    "also_shared": "ADDRESS (2 owners)",
    "weak": "ADDRESS (2 owners)",
    "expired": "(expired)",
    "some": "3",
    "none": "(empty)",
    "choice": "svc::Line {118 'v', 11}",
    "named_choice": '"text"',
    "counter": "12",
    "function": "ADDRESS <twice(int)>",
    "lambda": "lambda in Everything::lambda",
    "no_function": "(empty)",
    "locked": "locked by thread",
    "unlocked": "unlocked",
    "read_locked": "locked by 1 reader",
    "timeout": "250ms",
    "moment": "2023-11-14 22:13:20 UTC",
}
PATHS = {
    "all.map[7].amount": "70",
    "all.map[-5].amount": "50",
    'all.by_name["a b]"]': "2",
    "all.by_name[key]": "1",
    'all.index["only"]': "9",
    "all.by_id[42].amount": "420",
    "all.by_colour[kGreen]": "103 'g'",
    "all.deque[2500]": "2501",
    "all.list[1]": "2",
    "(*all.owner).port": "80",
    "all.shared->id": "7",
    "*all.some": "3",
}


def unpacked_libcxx(version):
    base = unpacked_llvm(version)
    archives = [base / "lib/libc++.a", base / "lib/libc++abi.a"]
    headers = ["-nostdinc++", "-isystem", base / "include/c++/v1"]
    return ["-fstandalone-debug", *headers, "-nostdlib++", *archives]


LIBRARIES = {
    "libstdc++": ("g++", []),
    "libstdc++ from clang": ("clang++-19", ["-fstandalone-debug"]),
    "libc++ 14": ("clang++-19", unpacked_libcxx(14)),
    "libc++ 16": ("clang++-19", unpacked_libcxx(16)),
    "libc++ 19": ("clang++-19", ["-fstandalone-debug", "-stdlib=libc++"]),
    "libc++ 22": ("clang++-22", unpacked_libcxx(22)),
}


def stopped(folder, source, library):
    compiler, flags = LIBRARIES[library]
    program = build(folder, source, *flags, compiler=compiler)
    return program, "--core", gcore(program)


@pytest.fixture(scope="module", params=LIBRARIES)
def any_library(request, tmp_path_factory):
    return stopped(tmp_path_factory.mktemp("standard"), SOURCE, request.param)


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    return stopped(tmp_path_factory.mktemp("standard"), SOURCE, "libstdc++")


def held(layout):
    return {
        name: re.sub(r"(?<=thread) \d+", "", re.sub(r"0x\w+", "ADDRESS", text))
        for name, text in values(layout).items()
    }


def test_each_library_shows_what_it_holds(any_library):
    everything, *parts = report("show", *any_library, "all", *PATHS)["types"]
    assert held(everything) == HELD
    assert [part["value"] for part in parts] == list(PATHS.values())
    assert member(everything, "lines")["elements"]["capacity"] == 4
    assert not any("problem" in part for part in everything["members"])


def test_damage_is_flagged(any_library):
    found = {
        m["name"]: m.get("problem") for m in report("show", *any_library, "damaged")["members"]
    }
    assert found.pop("looped") in ("cycle", "broken link")
    assert found == {
        "circle": "cycle",
        "wild": "wild size",
        "endless": "wild size",
        "dangling": "freed",
    }
    for name in ("looped", *found):
        assert "! " in padlens("show", *any_library, f"damaged.{name}").stdout


@pytest.mark.parametrize("debugger", [*MAIN_DEBUGGERS, "lldb-14", "lldb-22"])
def test_debuggers_agree_with_the_source(debugger, dump):
    found = layouts(debugger, dump[0], ["all", *PATHS])
    assert held(found.pop("all")) == HELD
    assert {path: layout["value"] for path, layout in found.items()} == PATHS


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_missing_key_is_an_error_and_inserts_nothing(debugger, dump):
    missing, after = debug(debugger, dump[0], ["layout all.map[9]", "layout --json all.map"])
    assert "no key 9" in missing
    assert parse(after)["elements"]["count"] == 2


def test_lldb_has_nothing_to_say_about_a_string(dump):
    words = ["-o", "layout all", "-o", "layout key", "-o", "layout"]
    said = padlens("lldb", "--batch", dump[0], "--core", dump[2], "-o", "f 1", *words)
    assert '"key"' in said.stdout and "DW_TAG_member" not in said.stdout + said.stderr


def test_a_container_shows_its_elements_and_its_spare_room(dump):
    text = padlens("show", *dump, "all.lines").stdout
    assert "2 elements of svc::Line" in text and "14 bytes of padding" in text
    assert re.search(r"32 +32 +▒ unused.*room for 2 more", text)
    assert (
        "_M_start" not in text and "_M_start" in padlens("show", *dump, "all.lines", "--all").stdout
    )
    assert "out of range" in error("show", *dump, "all.lines[2]")


def test_a_smart_pointer_shows_its_object(dump):
    assert report("show", *dump, "all.shared")["type"] == "svc::Peer"
    assert report("show", *dump, "all.shared", "--static")["type"].startswith("std::shared_ptr")


@pytest.mark.parametrize("width", [80, 160])
def test_the_table_fits_and_cuts_no_name(width, dump):
    lines = padlens("show", *dump, "all", "--width", width).stdout.splitlines()
    assert max(map(len, lines)) <= width
    for words in (
        (" lines ", "vector<Line>", "size=2"),
        (" index ", "unordered_map<string, int>", "size=1"),
        (" lengthy ", "string", HELD["lengthy"]),
        (" owner ", "unique_ptr<Peer>", "0x"),
    ):
        assert any(all(word in line for word in words) for line in lines), words
    assert not any("straddles" in line for line in lines)


@pytest.mark.parametrize("library", ["libstdc++", "libc++ 19"])
def test_random_changes_leave_what_python_has(library, tmp_path):
    chance = random.Random(15)
    sequence, mapping, code = [], {}, []
    for _ in range(3000):
        number = chance.randrange(-500, 500)
        action = chance.choice(["push_back", "push_front", "push_front", "pop_back"])
        if action == "pop_back" and sequence:
            sequence.pop()
            mapping.pop(number, None)
            code.append(f"drop({number});")
        elif action != "pop_back":
            sequence.insert(len(sequence) if action == "push_back" else 0, number)
            mapping[number] = len(code)
            code.append(f"add({number}, {len(code)}, {int(action == 'push_back')});")
    source = """#include <deque>
        #include <list>
        #include <map>
        #include <unordered_map>
        std::deque<int> deque; std::list<int> list;
        std::map<int, int> tree; std::unordered_map<int, int> table;
        void drop(int key) { deque.pop_back(); list.pop_back(); tree.erase(key); table.erase(key); }
        void add(int key, int value, bool at_end) {
            deque.insert(at_end ? deque.end() : deque.begin(), key);
            list.insert(at_end ? list.end() : list.begin(), key);
            tree[key] = table[key] = value;
        }
        extern "C" void stop_here() {}
        int main() { CODE stop_here(); }""".replace("CODE", "\n".join(code))
    words = stopped(tmp_path, source, library)
    deque, linked, tree, table = (
        report("show", *words, name, "--top", 5000)["items"]
        for name in ("deque", "list", "tree", "table")
    )

    def pairs(items):
        return [(int(values(item)["first"]), int(values(item)["second"])) for item in items]

    assert [int(item["value"]) for item in deque] == sequence
    assert [int(item["value"]) for item in linked] == sequence
    assert pairs(tree) == sorted(pairs(table)) == sorted(mapping.items())
