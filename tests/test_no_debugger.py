"""Cores, processes and files that padlens reads by itself."""

import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import padlens as api
import pytest
from server import build_server, running, states_of
from support import (
    FIXTURES,
    MACHINE,
    PADLENS,
    build,
    dumped_core,
    error,
    flat,
    on_x86_64,
    padlens,
    report,
    run,
    values,
)

# With this, any attempt to start a debugger fails.
NO_DEBUGGER = {"PATH": "/nonexistent"}
BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang-19", "-O2")]


@pytest.fixture(scope="module", params=BUILDS, ids="".join)
def any_crash(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    program = build_server(folder, request.param[1], compiler=request.param[0])
    return program, "--core", dumped_core(folder, program)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return build_server(tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="module")
def crash(server):
    return server, "--core", dumped_core(server.parent, server)


def show(*words):
    return report("show", *words, env=NO_DEBUGGER)


def number(*words):
    return int(values(show(*words))["number"])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("table[2]", 3),
        ("jobs->next->pair", 1),
        ("(*jobs).next[0].next->pair", 0),
        ("(struct Pair *)jobs->next->data", 2),
        ("&table[jobs->pair.number]", 3),
        on_x86_64("job->pair", 2),  # Optimised for AArch64, gcc keeps no `job`.
        ("request", 7),
        ("caller", 9),
        ("in_main", 10),
        ("own", 102),
        ("in_library", 202),
        ("in_plugin", 302),
        ("global_of_plugin", 5),
    ],
)
def test_what_the_program_stored_is_found(any_crash, expression, expected):
    assert number(*any_crash, expression) == expected


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
@pytest.mark.parametrize(
    "words",
    [["table"], ["jobs->next"], ["jobs->high"], ["request"], ["job"], ["caller"], ["in_main"], []],
    ids=str,
)
def test_the_answers_equal_those_through_a_debugger(crash, debugger, words):
    ours, theirs = show(*crash, *words), report("show", *crash, *words, "--debugger", debugger)
    assert ours | {"notes": []} == theirs | {"notes": []}


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_a_census_equals_that_through_a_debugger(crash, debugger):
    ours = report("census", *crash, "Pair", env=NO_DEBUGGER)
    assert ours == report("census", *crash, "Pair", "--debugger", debugger)
    assert len(ours["instances"]) >= 3 + 3 + 2


def test_frames_are_numbered_as_gdb_numbers_them(any_crash):
    program, _, core = any_crash
    trace = run("gdb", "-nx", "-batch", "-ex", "bt", program, core).stdout
    depth = {name: depth for depth, name in re.findall(r"#(\d+) +(?:\S+ in )?(\w+) \(", trace)}
    assert number(*any_crash, "request", "--frame", depth["store"]) == 7
    assert number(*any_crash, "request", "--frame", depth["handle"]) == 8
    where = f"is a local of serve, in frame {depth['serve']} of thread 1"
    assert where in show(*any_crash, "caller")["notes"][0]
    assert where in padlens("why", *any_crash, "caller").stderr
    assert where in error("show", *any_crash, "caller", "--frame", "0")


def test_each_thread_has_its_own_thread_locals(any_crash):
    names = ["own", "in_library", "in_plugin"]
    assert [number(*any_crash, name, "--thread", "2") for name in names] == [101, 201, 301]
    assert "has 2 threads" in error("show", *any_crash, "own", "--thread", "3")


def test_a_variable_length_array_has_its_length(crash):
    assert show(*crash, "batch")["count"] == 3


def test_registers_are_those_that_gdb_sees(crash):
    program, _, core = crash
    for name, frame in [("rsp", 0), ("pc", 0), ("rbp", 2), ("pc", 2)]:
        asked = ["-ex", f"frame {frame}", "-ex", f"print/u (long)${name}"]
        expected = run("gdb", "-nx", "-batch", *asked, program, core).stdout.split()[-1]
        assert show(*crash, f"${name}", "--frame", frame)["value"] == expected


def test_the_frame_that_crashed_lies_below_the_programs_own_handler(server, tmp_path):
    core = dumped_core(tmp_path, server, "handler")
    assert number(server, "--core", core, "request") == 7
    assert number(server, "--core", core, "own") == 102
    for debugger in ("lldb", "gdb"):
        words = [server, "--core", core, "request", "--debugger", debugger]
        assert values(report("show", *words))["number"] == "7"


@pytest.mark.parametrize("flags", [[], ["-DWITH_INFO"]], ids=str)
@pytest.mark.parametrize(
    ("compiler", "runner"),
    [
        ("gcc", ["qemu-x86_64"]),
        ("i686-linux-gnu-gcc", ["qemu-i386"]),
        ("i686-linux-gnu-gcc", []),
    ],
    ids=str,
)
@pytest.mark.x86_64
def test_a_handler_that_aborts_on_other_systems(compiler, runner, flags, tmp_path):
    source = """#include <pthread.h>
    #include <signal.h>
    #include <stdlib.h>
    void *links_the_list_of_threads = pthread_create;
    __thread int own = 1;
    void on_crash(int number) { int where = -1; abort(); }
    void crash(void) { int where = 42; *(volatile int *)0 = where; }
    int main(void) {
        struct sigaction action = {.sa_handler = on_crash};
    #ifdef WITH_INFO
        action.sa_flags = SA_SIGINFO;
    #endif
        own = 7;
        sigaction(SIGSEGV, &action, 0);
        crash();
    }"""
    program = build(tmp_path, source, "-static", *flags, compiler=compiler)
    words = [program, "--core", dumped_core(tmp_path, *runner, program)]
    assert show(*words, "own")["value"] == "7"
    if runner == ["qemu-i386"] and "version 7." not in run(*runner, "--version").stdout:
        # A later qemu returns from a handler through a vDSO, which it leaves out of its cores.
        assert "cannot be unwound" in error("show", *words, "where")
    else:
        assert show(*words, "where")["value"] == "42"


def test_a_callers_local_comes_before_what_source_could_not_name(tmp_path):
    (tmp_path / "other.cpp").write_text("static int c = -1; int hex = 3; int use() { return c++; }")
    source = """#include <iostream>
    namespace ns { int count = 4; void check() { __builtin_trap(); } }
    struct Owner { int member = 5; void run() { ns::check(); } };
    int main() { int out = 1, c = 2, count = -1, hex = -1; Owner().run(); }"""
    program = build(tmp_path, source, "other.cpp", compiler="g++")
    words = [program, "--core", dumped_core(tmp_path, program)]
    names = ["out", "c", "hex", "count", "member"]
    assert [show(*words, name)["value"] for name in names] == ["1", "2", "3", "4", "5"]


def test_frames_below_abort_are_numbered_as_gdb_numbers_them(tmp_path):
    source = "#include <stdlib.h>\nvoid end(void) { abort(); } int main(void) { int mine; end(); }"
    program = build(tmp_path, source)
    core = dumped_core(tmp_path, program)
    trace = run("gdb", "-nx", "-batch", "-ex", "bt", program, core).stdout
    depth = re.search(r"#(\d+) .* main ", trace)[1]
    assert f"in frame {depth} of" in show(program, "--core", core, "mine")["notes"][0]


def test_a_variable_that_only_its_symbol_places(tmp_path):
    source = "__thread int own; int main(void) { *(volatile int *)&own = 7; __builtin_trap(); }"
    program = build(tmp_path, source, "-flto")
    words = [program, "--core", dumped_core(tmp_path, program)]
    assert show(*words, "own")["value"] == "7"
    assert show(*words, "environ")["value"] == show(*words, "__environ")["value"]


def test_integer_casts_and_an_index_past_the_end(crash):
    for cast, expected in [
        ("long", "-3"),
        ("unsigned  short", "65533"),
        ("unsigned", "4294967293"),
    ]:
        assert show(*crash, f"({cast})jobs->high")["value"] == expected
    own_name, usual_name = ("$rip", "$pc") if MACHINE == "x86_64" else ("$x29", "$fp")
    assert show(*crash, own_name)["value"] == show(*crash, usual_name)["value"]
    assert "outside an array of 3" in padlens("show", *crash, "table[3]").stderr


def test_only_another_expression_starts_a_debugger(crash):
    assert values(report("show", *crash, "table[1 + 1]"))["number"] == "3"
    said = padlens("show", *crash, "table[1 + 1]", status=2, env=NO_DEBUGGER).stderr
    assert "only a debugger" in said and "Neither lldb nor gdb" in said
    said = padlens("show", *crash, "jobz", status=2, env=NO_DEBUGGER).stderr
    assert "Did you mean" in said and "'jobs'" in said


@pytest.mark.parametrize("packer", ["zstd", "lz4", "xz", "gzip"])
def test_compressed_cores(crash, packer, tmp_path):
    program, _, core = crash
    packed, scratch = tmp_path / "packed", tmp_path / "scratch"
    scratch.mkdir()
    run("sh", "-c", f'{packer} -1 <"$0" >"$1"', core, packed)
    words = ["show", program, "--core", packed]
    assert report(*words, "jobs", env={"TMPDIR": str(scratch)}) == show(*crash, "jobs")
    assert report(*words, "table[0 + 1]", env={"TMPDIR": str(scratch)})["address"]
    assert not list(scratch.iterdir())

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    said = padlens(*words, "jobs", status=2, preexec_fn=little_room).stderr
    assert f"takes {core.stat().st_size} bytes" in said and "TMPDIR" in said


def test_a_segment_that_claims_terabytes_costs_no_memory(crash, tmp_path):
    program, _, core = crash
    content = bytearray(core.read_bytes())
    heap = show(*crash, "jobs")["address"]
    first, count = (
        struct.unpack_from("<Q", content, 32)[0],
        struct.unpack_from("<H", content, 56)[0],
    )
    for header in range(first, first + 56 * count, 56):
        start, _, _, size = struct.unpack_from("<4Q", content, header + 16)
        if start <= heap < start + size:
            struct.pack_into("<Q", content, header + 40, 1 << 45)
    (tmp_path / "core").write_bytes(content)
    words = [PADLENS, "census", program, "--core", tmp_path / "core", "Job"]
    result = run("/usr/bin/time", "-qf", "%M", *words)
    assert "3 instances" in result.stdout and int(result.stderr.split()[-1]) < 1 << 20


def test_a_core_from_another_machine_has_its_libraries_in_a_sysroot(tmp_path):
    there = tmp_path / "there"
    there.mkdir()
    core = dumped_core(tmp_path, build_server(there))
    moved = Path(shutil.move(there, tmp_path / "root" / there.relative_to("/")))
    words = [shutil.copy(moved / "server", tmp_path), "--core", core]
    assert "libplugin.so" in error("show", *words, "in_plugin")
    assert number(*words, "in_plugin", "--sysroot", tmp_path / "root") == 302


@pytest.mark.x86_64
def test_a_core_from_qemu_has_frames_and_libraries(server, tmp_path):
    words = [server, "--core", dumped_core(tmp_path, "qemu-x86_64", server)]
    assert [number(*words, name) for name in ("request", "caller", "global_of_plugin")] == [7, 9, 5]


def test_a_process_is_read_at_one_moment_and_goes_on(server):
    with running(server, "wait") as process:
        words = [server, "--pid", process.pid]
        counts = []
        for _ in range(5):
            ticks = values(show(*words, "ticks"))
            assert int(ticks["first"]) - int(ticks["second"]) in (0, 1)
            assert states_of(process.pid) <= {"R", "S"}
            counts.append(int(ticks["first"]))
        assert counts == sorted(counts) and counts[0] < counts[-1]
        assert [number(*words, "own", "--thread", thread) for thread in (1, 2)] == [101, 102]
        assert number(*words, "in_main") == 10
        assert "nxt" in error("show", *words, "jobs->nxt")
        for debugger in ("lldb", "gdb"):
            assert report("show", *words, "jobs", "--debugger", debugger) == show(*words, "jobs")
            assert states_of(process.pid) <= {"R", "S"}
    assert "no process" in error("show", *words, "jobs")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL, signal.SIGSEGV])
@pytest.mark.x86_64
def test_a_process_goes_on_however_padlens_ends(ending, tmp_path):
    source = """#include <stdio.h>
    #include <unistd.h>
    struct { char tag; long number; } many[200000000];
    int main(void) { puts("ready"); fflush(stdout); for (;;) pause(); }"""
    program = build(tmp_path, source, "-mcmodel=medium")
    with running(program) as process:
        words = [PADLENS, "show", program, "--pid", str(process.pid), "many"]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, cwd=tmp_path) as reader:
            while "t" not in states_of(process.pid):
                assert reader.poll() is None
            reader.send_signal(ending)
        deadline = time.monotonic() + 10
        while states_of(process.pid) != {"S"}:
            assert time.monotonic() < deadline


def test_a_refused_attach_names_the_cause(server):
    with running(server, "wait") as process:
        tracer = ["gdb", "-nx", "-q", "-p", str(process.pid)]
        with subprocess.Popen(tracer, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as gdb:
            while "traced" not in states_of(process.pid):
                assert gdb.poll() is None
            assert f"{gdb.pid}" in error("show", server, "--pid", process.pid, "jobs")


def test_a_global_has_the_value_that_its_file_gives_it(tmp_path):
    flags = ["--target=thumbv7em-none-eabi", "-Os", "-ffreestanding", "-nostdlib", "-fuse-ld=lld"]
    firmware = build(tmp_path, FIXTURES / "programs/firmware.c", *flags, compiler="clang-19")
    idle = show(firmware, "idle")
    assert {"prio": "7", "st": "RUN", "name": '"idle"', "wake": "0"}.items() <= values(idle).items()
    assert "value in the file" in idle["notes"][0]
    assert values(show(firmware, "calib[1]"))["val"] == "2.5"
    assert show(firmware, "rare")["value"] == "0x0"


def test_a_pointer_in_a_file_is_followed_through_its_relocation(tmp_path):
    source = """struct Pair { char tag; long number; } pair = {'p', 4}, *to_pair = &pair;
    struct same { int is_type; }; long same = 1;
    extern int elsewhere; struct { int *known; int *unknown; } both = {0, &elsewhere};
    struct same used;"""
    library = build(
        tmp_path,
        source.replace("struct Pair {", "static struct Pair {").replace(
            ", *to_pair", "; struct Pair *to_pair"
        ),
        "-shared",
        "-fPIC",
    )
    assert number(library, "to_pair") == 4
    assert values(show(library, "both")) == {"known": "0x0", "unknown": None}
    assert list(values(show(library, "same"))) == ["is_type"]
    assert "needs a process" in flat(error("show", library, "pair.number + 1"))


def test_python_reads_values_and_instances_from_a_core(crash):
    program, _, core = crash
    dump = api.open(program, core=core)
    assert dump.value("jobs->next").json == show(*crash, "jobs->next")
    assert dump.value("own", thread=2)["number"].value == "101"
    assert dump.value("request", frame=1)["number"].value == "8"
    assert dump.value("table[1 + 1]")["number"].value == "3"
    assert api.run("show", program, "--core", core, "table").json == show(*crash, "table")
    jobs = list(dump.instances("struct Job"))
    assert [job.address for job in jobs] == report("census", *crash, "Job")["instances"]
    assert [job["pair"]["number"].value for job in jobs] == ["0", "1", "2"]
    for job in jobs:
        alone = dump.value(f"(struct Job *){job.address}")
        assert (job.members, job.holes, job.data) == (alone.members, alone.holes, alone.data)
    with pytest.raises(api.Error, match="Did you mean 'Job'"):
        dump.instances("Jobb")
    with pytest.raises(api.Error, match="needs a process"):
        api.open(program).instances("Job")


def test_python_stops_a_process_only_during_a_call(server):
    with running(server, "wait") as process:
        live = api.open(server, pid=process.pid)
        first = live.value("ticks")
        jobs = live.instances(live.type("Job"))
        assert states_of(process.pid) <= {"R", "S"}
        time.sleep(0.05)
        assert int(live.value("ticks")["first"].value) > int(first["first"].value)
        assert [job["high"].value for job in jobs] == ["-3"] * 3
        with ThreadPoolExecutor(3) as pool:
            looks = pool.map(lambda _: api.open(server, pid=process.pid).value("own"), range(30))
            assert {look["number"].value for look in looks} == {"101"}
        os.kill(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    with pytest.raises(api.Error, match="no process"):
        live.value("ticks")
    assert live.type("Job").size == 40
