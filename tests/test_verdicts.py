"""What is wrong with an object in a crash, and who points at it."""

import json
import re

import pytest
from support import (
    FIXTURES,
    MAIN_DEBUGGERS,
    build,
    debug,
    dumped_core,
    error,
    flat,
    gcore,
    member,
    padlens,
    report,
    values,
)


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crash")
    program = build(folder, FIXTURES / "programs/crash.c", name="crasher")
    return program, "--core", dumped_core(folder, program)


@pytest.fixture(params=[[], ["--debugger", "gdb"], ["--debugger", "lldb"]], ids=str)
def show(request, crash):
    return lambda *words: report("show", *crash, *request.param, *words)


def test_pointers_are_judged(show):
    found = {m["name"]: (m["points_to"], m.get("problem")) for m in show("owner")["members"]}
    assert found == {
        "good": ("heap", None),
        "stale": ("freed", "freed"),
        "wild": ("unmapped", "unmapped"),
        "none": ("null", None),
        "past_end": ("heap", None),
    }
    assert show("gone")["storage"] == "freed"


def test_the_frame_lists_its_bad_pointers(show):
    found = {local["name"]: local.get("problem") for local in show()["variables"]}
    assert (found["node"], found["gone"], found["*packet"]) == ("unmapped", "freed", None)


def test_an_address_in_any_scalar_leads_to_its_object(show):
    for name in ("opaque", "number"):
        assert values(show(name))["value"] == "77"
    assert show("number", "--static")["size"] == 8


def test_references_name_their_holders(show):
    found = {(r["type"], r["path"]) for r in show("owner->good", "--refs")["references"]}
    assert {("Owner", "good"), ("Node *[4]", "registry[2]"), ("void *", "opaque")} <= found


def test_a_flexible_array_goes_as_far_as_its_block(show):
    assert [values(item)["amount"] for item in show("packet")["items"]] == ["0", "10", "20", "30"]


def test_the_text_says_freed_in_the_title(crash):
    assert re.match(r"gone: Node at 0x\w+ \(freed\)", padlens("show", *crash, "gone").stdout)
    assert "0x40 ! unmapped" in padlens("show", *crash).stdout


def test_a_vtable_pointer_that_leads_to_no_vtable(tmp_path):
    source = """struct Shape { virtual ~Shape() {} long sides = 3; };
        extern "C" void stop_here() {}
        Shape *whole = new Shape, *broken = new Shape;
        int main() { *(void **)broken = whole; stop_here(); }"""
    program = build(tmp_path, source, compiler="g++")
    found = report("show", program, "--core", gcore(program), "whole", "broken")["types"]
    assert [shape["members"][0].get("problem") for shape in found] == [None, "no vtable"]


def test_a_damaged_heap_is_said_and_nothing_past_it_is_called_freed(tmp_path):
    source = """#include <stdlib.h>
        #include <string.h>
        struct Pair { char *first, *second, *third; } pair;
        void stop_here(void) {}
        int main(void) {
            pair = (struct Pair){malloc(24), malloc(24), malloc(24)};
            memset(pair.first, 'x', 32);
            stop_here();
        }"""
    program = build(tmp_path, source)
    said = padlens("show", program, "--core", gcore(program), "pair", "--json")
    assert "the heap is corrupt" in flat(said.stderr)
    assert "problem" not in member(json.loads(said.stdout), "third")


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_mistyped_verb_gets_a_suggestion(debugger, crash):
    [said] = debug(debugger, crash[0], ["layout reodrer Node"], start=False)
    assert "'reorder'" in said and "-g" not in said


def test_a_stripped_program_gets_advice():
    advice = error("show", "/bin/ls", "fileinfo")
    assert "debuginfod" in advice and "debug package" in advice


def test_damage_inside_arrays_containers_and_choices(tmp_path):
    source = """#include <cstring>
        #include <memory>
        #include <optional>
        #include <variant>
        #include <vector>
        struct Holder {
            int *good[2] = {new int, nullptr}, *bad[2] = {good[0], new int};
            std::vector<int *> listed = {bad[1]};
            std::optional<int> maybe;
            std::variant<int, char> either;
            std::weak_ptr<int> expired = std::make_shared<int>(3);
        } holder;
        extern "C" void stop_here() {}
        int main() {
            delete holder.bad[1];
            memset((void *)&holder.maybe, 7, sizeof holder.maybe);
            memset((void *)&holder.either, 9, sizeof holder.either);
            stop_here();
        }"""
    program = build(tmp_path, source, compiler="g++")
    words = ["show", program, "--core", gcore(program)]
    found = [part.get("problem") for part in report(*words, "holder")["members"]]
    assert found == [None, "bad element", "bad element", "bad state", "bad state", None]
    assert "expired" in error(*words, "*holder.expired")


def test_a_local_that_is_not_set_yet_is_not_judged(tmp_path):
    source = """struct Pair { long *first, *second; };
        void stop_here(void) {}
        void soil(void) { volatile long junk[16]; for (int i = 0; i < 16; i++) junk[i] = 4; }
        void work(void) {
            struct Pair *early = (struct Pair *)8;
            stop_here();
            early = 0;
            struct Pair *late = 0, pair = {0};
        }
        int main(void) { soil(); work(); }"""
    program = build(tmp_path, source)
    found = report("show", program, "--core", gcore(program), "--frame", 1)["variables"]
    assert {local["name"]: local.get("problem") for local in found} == {
        "early": "unmapped",
        "pair": None,
    }
