"""`census`, and finding the object at an address."""

import struct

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
    parse,
    report,
    values,
)

COUNTS = {
    "Circle": 530, "Label": 30, "Orphan": 7, "Link": 50, "Tree": 63, "Segment": 40, "Point": 80,
    "Key": 60, "Entry": 60, "Hashed": 70, "Shared": 11, "Owned": 11, "Listed": 13, "Chained": 14,
    "Queued": 199, "Maybe": 2, "Local": 3, "Login": 1, "Shape": 0, "Tagged": 0,
}  # fmt: skip
SOURCE = FIXTURES / "programs/population.cpp"


def counts_in(census):
    found = {row["type"]: row["count"] for row in census["types"]}
    return {name: found.get(name, 0) for name in COUNTS}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("population"), SOURCE, "-pthread")


@pytest.fixture(scope="module")
def core(program):
    return gcore(program)


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_cores_are_counted_exactly(debugger, program, core, tmp_path):
    for path in (core, dumped_core(tmp_path, program, "crash")):
        census = report("census", program, "--core", path, "--debugger", debugger)
        assert counts_in(census) == COUNTS


@pytest.mark.parametrize("debugger", [*MAIN_DEBUGGERS, "lldb-14"])
def test_live_processes_are_counted_exactly(debugger, program):
    assert counts_in(parse(debug(debugger, program, ["layout census --json"])[0])) == COUNTS


def test_the_containers_of_libcxx(tmp_path):
    flags = ["-stdlib=libc++", "-fstandalone-debug", "-pthread"]
    program = build(tmp_path, SOURCE, *flags, compiler="clang++-19")
    assert counts_in(report("census", program, "--core", gcore(program))) == COUNTS


def test_savings_allow_for_mallocs_rounding(program, core):
    first, *_ = report("census", program, "--core", core)["types"]
    # 40 bytes take a chunk of 48, and 24 take one of 32.
    assert (first["type"], first["saving"]) == ("Link", 50 * 16)
    assert "could not be attributed" in flat(padlens("census", program, "--core", core).stdout)


def test_the_audit_puts_text_first_and_its_address_leads_to_the_object(program, core):
    first, *_ = report("census", program, "--core", core, "--dirty")["dirty"]
    assert (first["type"], first["content"]) == ("Login", 'text "hunter2"')
    assert report("census", program, "--core", core, "Login")["instances"] == [first["address"]]
    found = report("show", program, "--core", core, hex(first["address"] + 9))
    assert (found["type"], found["marked_byte"], values(found)["user"]) == ("Login", 9, "9")


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_an_address_finds_a_global_or_a_local_of_any_thread(debugger, program, core):
    local = report("census", program, "--core", core, "Local")["instances"][0]
    ring = report("show", program, "--core", core, "segments")["address"]
    looks = [f"layout --json {local + 8:#x}", f"layout --json {ring:#x}", "layout 0x48"]
    looks += [f"layout --json Local --at {local:#x} --count 2"]
    in_thread, in_data, nowhere, overlaid = debug(debugger, program, looks, core=core)
    assert parse(in_thread)["type"] == "Local" and "thread" in parse(in_thread)["notes"][-1]
    assert "segments, a global" in parse(in_data)["notes"][-1]
    assert "--offset 0x48" in nowhere
    assert (parse(overlaid)["count"], member(parse(overlaid), "b")["value"]) == (2, "2")


def test_an_offset_names_its_member_at_any_depth(program):
    assert report("show", program, "Segment", "--offset", "0xd")["at_offset"] == ["ends[1].y"]
    assert "outside" in error("show", program, "Segment", "--offset", "16")


def test_a_type_over_a_file_of_records(program, tmp_path):
    data = tmp_path / "records"
    data.write_bytes(b"".join(struct.pack(">h2si", 1, pad, 2) for pad in (b"", b"hi", b"")) + b"x")
    words = ["show", program, "Point", "--data", data]
    shown = report(*words, "--abi", "s390x-linux-gnu")
    assert (shown["count"], values(shown["members"][0])) == (3, {"x": "1", "y": "2"})
    assert "not zero in 1 of 3 records: [1]" in shown["notes"][0]
    assert "last 1 byte was skipped" in shown["notes"][1]
    assert "too few" in error(*words, "--count", "4")


def test_a_corrupt_heap_and_a_truncated_core_invent_nothing(program, tmp_path):
    content = dumped_core(tmp_path, program, "crash").read_bytes()
    login = content.index(b"\1hunter2" + struct.pack("<q", 9))
    damaged = {
        "corrupt": content[: login - 8] + b"\xff" * 8 + content[login:],
        "truncated": content[:login],
    }
    for word, data in damaged.items():
        (tmp_path / word).write_bytes(data)
        census = report("census", program, "--core", tmp_path / word)
        assert any(word in problem for problem in census["problems"])
        assert all(count <= COUNTS[name] for name, count in counts_in(census).items())
        assert counts_in(census)["Tree"] == COUNTS["Tree"]


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_thread_locals_count_and_a_vectors_end_does_not(debugger, tmp_path):
    source = """#include <vector>
    struct Own { char a; long b; }; struct Held { char a; int b; };
    thread_local Own own; thread_local std::vector<Held> held;
    extern "C" void stop_here() {}
    int main() { held.reserve(8); held.resize(3); Held *end = held.data() + 3; for (Held &one : held) stop_here(); }"""
    program = build(tmp_path, source, compiler="g++")
    rows = report("census", program, "--core", gcore(program), "--debugger", debugger)["types"]
    counts = {row["type"]: row["count"] for row in rows}
    assert (counts["Own"], counts["Held"]) == (1, 3)
