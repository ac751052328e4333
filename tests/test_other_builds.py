"""Files that are not what they seem: rebuilt, missing, overwritten, remote or for another machine."""

import http.server
import json
import os
import re
import shutil
import sys
import threading

import pytest
from support import (
    DEBUGGERS,
    FIXTURES,
    MAIN_DEBUGGERS,
    PACKAGE_PARENT,
    PADLENS,
    build,
    debug,
    dumped_core,
    error,
    gcore,
    padlens,
    parse,
    report,
    run,
    values,
)

LIBRARY = """#include <stdlib.h>
struct Conf { char mode; long limit; } *conf;
void set_up(void) { conf = calloc(1, 64); conf->mode = 3; conf->limit = 99; }"""
GROWN = LIBRARY.replace("char mode;", "char mode; long added;")
SWAPPED = LIBRARY.replace("char mode; long limit;", "long limit; char mode;")
MAIN = """struct Own { char c; int n; } own = {1, 7};
void set_up(void); void stop_here(void) {}
int main(int count, char **words) { set_up(); stop_here(); if (count > 1) __builtin_trap(); }"""
BUILD_IDS = ["-Wl,--build-id", "-Wl,--build-id=none"]


def library(folder, source, build_id):
    return build(folder, source, "-shared", "-fPIC", build_id, name="libconf.so")


def with_library(folder, build_id=BUILD_IDS[0]):
    return build(folder, MAIN, library(folder, LIBRARY, build_id), name="main")


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
@pytest.mark.parametrize("is_from_kernel", [False, True])
@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_core_whose_library_was_rebuilt(build_id, is_from_kernel, debugger, tmp_path):
    program = with_library(tmp_path, build_id)
    core = dumped_core(tmp_path, program, "crash") if is_from_kernel else gcore(program)
    options = ["--core", core, "--debugger", debugger]
    before = padlens("show", program, "*conf", *options, "--json")
    assert values(json.loads(before.stdout))["limit"] == "99" and not before.stderr
    library(tmp_path, GROWN, build_id)
    for expression in ("*conf", "conf"):
        assert "libconf.so" in error("show", program, expression, *options)
    assert values(report("show", program, "own", *options))["n"] == "7"
    assert "libconf.so" in padlens("census", program, *options, status=2).stdout


def test_a_rebuild_that_nothing_in_the_core_can_show_is_not_silent(tmp_path):
    program = with_library(tmp_path, BUILD_IDS[1])
    core = gcore(program)
    library(tmp_path, SWAPPED, BUILD_IDS[1])
    said = run(PADLENS, "show", program, "*conf", "--core", core, check=False).stderr
    assert "libconf.so" in said and "misread" in said


def test_a_core_of_a_stripped_copy_is_of_the_same_build(tmp_path):
    program = build(tmp_path, MAIN.replace("set_up(void);", "set_up(void) {}"), BUILD_IDS[1])
    run("strip", program, "-o", tmp_path / "shipped")
    core = dumped_core(tmp_path, tmp_path / "shipped", "crash")
    assert values(report("show", program, "own", "--core", core, "--debugger", "gdb"))["n"] == "7"


@pytest.mark.parametrize("debugger", ["lldb", "gdb"])
def test_a_census_whose_library_is_missing(debugger, tmp_path):
    program = with_library(tmp_path)
    core = gcore(program)
    (tmp_path / "libconf.so").unlink()
    said = padlens("census", program, "--core", core, "--debugger", debugger, status=2).stdout
    assert "libconf.so" in said and "missing" in said


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
@pytest.mark.parametrize("build_id", BUILD_IDS)
def test_a_library_that_is_rebuilt_under_a_live_process(build_id, debugger, tmp_path):
    program = with_library(tmp_path, build_id)
    (tmp_path / "new").mkdir()
    rebuilt = library(tmp_path / "new", SWAPPED, build_id)
    shell = "platform shell" if debugger.startswith("lldb") else "shell"
    commands = [f"{shell} mv {rebuilt} {tmp_path}", "layout --json *conf", "layout --json own"]
    _, conf, own = debug(debugger, program, commands)
    # LLDB may still have the old file's types.
    assert values(parse(conf))["limit"] == "99" if '"members"' in conf else "libconf.so" in conf
    assert values(parse(own))["n"] == "7"


@pytest.mark.parametrize(
    "machine",
    [
        "mips",
        "mipsel",
        "mips64",
        "mips64el",
        "avr",
        "msp430",
        "loongarch64",
        "hexagon",
        "lanai",
        "ve",
    ],
)
def test_an_object_file_of_any_machine_has_the_compilers_layout(machine, tmp_path):
    source = FIXTURES / "types/microcontroller.c"
    file = build(tmp_path, source, "-c", "-target", machine, compiler="clang-19")
    task = report("show", file, "task")
    checks = [f"sizeof(struct task) == {task['size']}", f"_Alignof(struct task) == {task['align']}"]
    for field in task["members"]:
        checks.append(
            f"8 * __builtin_offsetof(struct task, {field['name']}) == {field['bit_offset']}"
        )
        checks.append(f"8 * sizeof first.{field['name']} == {field['bit_size']}")
    assert len(task["members"]) == 7
    text = source.read_text() + "".join(f'_Static_assert({check}, "");' for check in checks)
    build(tmp_path, text, "-c", "-target", machine, compiler="clang-19")


@pytest.mark.parametrize(("machine", "best"), [("msp430", 16), ("avr", 15)])
def test_reorder_on_a_microcontroller(machine, best, tmp_path):
    file = build(
        tmp_path,
        FIXTURES / "types/microcontroller.c",
        "-c",
        "-target",
        machine,
        compiler="clang-19",
    )
    assert report("reorder", file, "task")["best_size"] == best


def test_an_object_file_that_cannot_be_relocated_is_refused(tmp_path):
    file = build(tmp_path, "struct S { char c; } s;", "-c", "-target", "avr", compiler="clang-19")
    content = file.read_bytes()
    # The number of the machine becomes that of the VAX.
    file.write_bytes(content[:18] + bytes([75, 0]) + content[20:])
    assert "relocations" in error("scan", file)


def test_a_template_alias(tmp_path):
    file = build(
        tmp_path, FIXTURES / "types/template_alias.cpp", "-gtemplate-alias", compiler="clang++-19"
    )
    shown = report("show", file, "S")
    assert (shown["size"], shown["padding_bits"], shown["unknown_bits"]) == (16, 56, 0)


def test_simple_template_names_change_no_answer(tmp_path):
    source = FIXTURES / "types/simple_template_names.cpp"
    scans = []
    for flags in ([], ["-gsimple-template-names"]):
        other = build(
            tmp_path, source, "-c", "-DOTHER", *flags, compiler="clang++-19", name="other.o"
        )
        scans.append(report("scan", build(tmp_path, source, other, *flags, compiler="clang++-19")))
    assert scans[0] == scans[1] and len(scans[0]["types"]) == 3


def test_a_linked_program_with_short_pointers(tmp_path):
    source = 'struct S { void *p; char c; } s; _Static_assert(sizeof s.p == 2, "");'
    file = build(tmp_path, source, "-c", "-target", "avr", compiler="clang-19", name="s.o")
    run("ld.lld-19", file, "-o", tmp_path / "firmware")
    assert report("show", tmp_path / "firmware", "S")["members"][0]["bit_size"] == 16


@pytest.mark.parametrize("victim", ["main", "main.debug"])
def test_python_outlives_a_file_that_is_overwritten(victim, tmp_path):
    program = build(
        tmp_path, "struct A { int a; } a; struct B { int b; } b; int main() {}", name="main"
    )
    if victim != "main":
        run("objcopy", "--only-keep-debug", program, victim, cwd=tmp_path)
        run("objcopy", "--strip-debug", f"--add-gnu-debuglink={victim}", program, cwd=tmp_path)
    script = f"""import padlens
binary = padlens.open("main")
known = binary.type("A")
open("{victim}", "w").close()
for use in (lambda: binary.type("B"), lambda: known.declared_at, lambda: str(known)):
    try: use()
    except padlens.Error as error: print(error)"""
    said = run(sys.executable, "-c", script, cwd=tmp_path, env={"PYTHONPATH": str(PACKAGE_PARENT)})
    assert said.stdout.count(f"{victim} has changed since it was opened") >= 2


@pytest.mark.parametrize("debugger", ["gdb-13", "gdb-new"])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("name", ["größe", os.fsdecode(b"gr\xf6\xdfe")])
def test_gdb_on_a_path_that_is_not_ascii(name, locale, debugger, tmp_path):
    program = with_library(tmp_path)
    (tmp_path / name).mkdir()
    program = shutil.copy(program, tmp_path / name)
    commands = [
        "layout --json own",
        "layout nothing",
        "layout leaks on",
        "delete",
        "run",
        "layout leaks report",
    ]
    own, unknown, *_, checked = debug(debugger, program, commands, env={"LC_ALL": locale})
    assert values(parse(own))["n"] == "7" and "is named 'nothing'" in unknown
    assert "0 leaks" in checked


@pytest.fixture
def served(tmp_path):
    """A stripped program, a debuginfod server on loopback that has its debug file, and its log."""
    source = MAIN.replace("set_up(void);", "set_up(void) {}")
    full = build(tmp_path, source, "-Wl,--build-id", name="full")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", full).stdout)[1]
    run("strip", full, "-o", tmp_path / "stripped")
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = full.read_bytes() if self.path == f"/buildid/{build_id}/debuginfo" else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        environment = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
        yield tmp_path / "stripped", environment | {"no_proxy": "127.0.0.1"}, requests
        server.shutdown()


def test_the_shell_says_when_it_asks_a_server(served):
    program, environment, requests = served
    first, again = (padlens("show", program, "Own", env=environment) for _ in range(2))
    assert environment["DEBUGINFOD_URLS"] in first.stderr and not again.stderr
    assert first.stdout == again.stdout and len(requests) == 1


def test_gdbs_debuginfod_setting_is_followed(served):
    program, environment, requests = served
    commands = ["layout Own", "layout leaks", "layout Own"]
    said = debug("gdb-13", program, commands, start=False, env=environment)
    assert "no debug info" in said[0] and not requests
    commands = ["set debuginfod enabled on", "layout --json Own"]
    assert parse(debug("gdb-13", program, commands, start=False, env=environment)[1])["size"] == 8


@pytest.mark.parametrize("debugger", [name for name in DEBUGGERS if name.startswith("lldb")])
def test_lldbs_debuginfod_setting_is_followed(debugger, served):
    program, environment, requests = served
    commands = ["settings set symbols.enable-external-lookup false", f"target create {program}"]
    said = debug(debugger, "", [*commands, "layout Own"], start=False, env=environment)
    assert "no debug info" in said[-1] and not requests
