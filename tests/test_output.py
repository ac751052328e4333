"""`--output` loses nothing: not a log, not an input, not a file's mode. Nor is anything left."""

import os
import signal
import subprocess
import time

import pytest
from support import MAIN_DEBUGGERS, PADLENS, build, debug, error, gcore, padlens, run

SOURCE = """#include <unistd.h>
struct Pair { char tag; long number; } pair;
void stop_here(void) {}
int main(int count, char **words) { stop_here(); if (count > 1) { write(1, "ready\\n", 6); pause(); } }"""


@pytest.fixture
def program(tmp_path):
    return build(tmp_path, SOURCE, name="program")


@pytest.mark.parametrize("with_core", [False, True])
@pytest.mark.parametrize(
    "redirection",
    ["/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/7 7>>log", "link >>log", "log >>log"],
)
def test_a_descriptor_is_written_through(redirection, with_core, program, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    (tmp_path / "link").symlink_to("/proc/self/fd/1")
    core = f"--core {gcore(program)}" if with_core else ""
    run("sh", "-c", f"{PADLENS} show program Pair {core} --output {redirection}", cwd=tmp_path)
    log = (tmp_path / "log").read_text()
    assert log.startswith("earlier\n") and "number" in log


def test_no_input_is_overwritten(program, tmp_path):
    run("objcopy", "--only-keep-debug", program, "program.debug", cwd=tmp_path)
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=program.debug", program, cwd=tmp_path)
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "overwrite" in error("show", program, "Pair", "--output", tmp_path / "program.debug")
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for name in ("program", "script"):
        words = ["leaks", "--output", tmp_path / name, "--", name]
        assert "overwrite" in padlens(*words, status=2, env=path).stderr
    with script.open() as as_input:
        padlens("leaks", "--output", script, "--", program, status=2, stdin=as_input)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_replaced_file_keeps_its_mode_owner_and_links(program, tmp_path):
    plain, linked = tmp_path / "plain", tmp_path / "linked"
    for path in (plain, linked):
        path.write_text("old")
        path.chmod(0o666)
        if os.getuid() == 0:
            os.chown(path, 1234, 5678)
    (tmp_path / "other name").hardlink_to(linked)
    for path in (plain, linked):
        before = path.stat()
        padlens("show", program, "Pair", "--output", path, umask=0o077)
        after = path.stat()
        assert (after.st_mode, after.st_uid, after.st_gid) == (0o100666, *before[4:6])
    assert "number" in (tmp_path / "other name").read_text()


def test_a_read_only_file_is_refused_before_the_program_runs(tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("old")
    kept.chmod(0o444)
    assert "read-only" in error("leaks", "--output", kept, "--", "touch", tmp_path / "ran")
    assert kept.read_text() == "old" and not (tmp_path / "ran").exists()


def test_a_bad_temporary_folder_is_named(program):
    said = padlens("leaks", "--", program, status=2, env={"TMPDIR": "/no/such/folder"}).stderr
    assert "TMPDIR" in said and "/no/such/folder" in said


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_debugger_leaves_no_temporary_folder(debugger, program, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("s")
    commands = ["layout leaks on", "layout leaks", "layout leaks report"]
    said = debug(debugger, program, commands, start=False, env={"TMPDIR": str(scratch)})
    assert "0 leaks" in said[-1] and not list(scratch.glob("padlens*"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_temporary_folder(ending, program, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("s")
    process = subprocess.Popen(
        [PADLENS, "leaks", "--", program, "wait"],
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch)},
        start_new_session=True,
    )
    assert process.stdout.readline() == b"ready\n" and list(scratch.iterdir())
    os.killpg(process.pid, ending)
    process.communicate(timeout=20)
    time.sleep(0.1)
    assert not list(scratch.iterdir())
