"""`layout diff` of two values."""

import pytest
from leaky import PRELUDE
from support import MAIN_DEBUGGERS, build, debug, flat, parse


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_two_values_that_differ_only_in_padding(debugger, tmp_path):
    source = (
        PRELUDE
        + """struct Packet a = {1, 2}, b = {1, 2}, c = {1, 3};
    void stop_here(void) {}
    int main(void) { ((char *)&b)[3] = 9; stop_here(); }"""
    )
    looks = ["layout diff a b", "layout diff a (*(struct Packet *) &c)", "layout diff a a"]
    padding, member, same = map(flat, debug(debugger, build(tmp_path, source), looks))
    assert "only in padding" in padding and "memcmp" in padding
    assert "value" in member and "only in padding" not in member
    assert "identical" in same


def test_a_diff_of_values_says_when_it_lists_only_some(tmp_path):
    source = (
        PRELUDE
        + """struct Packet a[70], b[70];
    void stop_here(void) {}
    int main(void) { for (int i = 0; i < 70; i++) b[i].value = -1; stop_here(); }"""
    )
    looks = ["layout diff a b", "layout diff a b --all --json"]
    some, every = debug("gdb-13", build(tmp_path, source), looks)
    assert "[49].value" in some and "[50].value" not in some and "There are more" in some
    assert [item["name"] for item in parse(every)["differences"]] == [
        f"[{i}].value" for i in range(70)
    ]
    assert not parse(every)["has_more"]


def test_a_diff_of_library_types_shows_what_they_hold(tmp_path):
    source = """#include <string>
    #include <variant>
    struct Both { std::string text; std::variant<char, double> choice; } a{"short", 2.5}, b{"shore", 'c'};
    void stop_here() {} int main() { stop_here(); }"""
    (said,) = debug("gdb-13", build(tmp_path, source, compiler="g++"), ["layout diff a b --json"])
    members = {item["name"]: item["values"] for item in parse(said)["differences"]}
    assert members == {"text": ['"short"', '"shore"'], "choice": ["2.5", "99 'c'"]}
