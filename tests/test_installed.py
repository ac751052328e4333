"""padlens away from its checkout: installed, moved, packaged, and inside an editor."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import BUILD, DEPS, ROOT, TIMEOUT, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def doctor(prefix, **env):
    return json.loads(run(prefix / "bin/padlens", "doctor", "--json", env=env).stdout)["checks"]


def test_the_line_that_doctor_gives_loads_it_in_each_debugger(prefix, values_program, tmp_path):
    home = {"HOME": str(tmp_path)}
    checks = [check for check in doctor(prefix, **home) if check["subject"] != "python"]
    assert {check["subject"] for check in checks if check["works"]} == {"lldb", "gdb"}
    for check in checks:
        run("sh", "-c", check["mend"], env=home)
    for command in (["lldb-19", "--batch", "-o"], ["gdb", "-q", "-ex"]):
        shown = run(*command, "layout Pair", values_program, env=home, input="")
        assert "3 bytes of padding" in shown.stdout


def test_a_module_for_another_python_gives_advice_not_a_traceback(prefix, tmp_path):
    broken = shutil.copytree(prefix, tmp_path / "broken")
    for module in broken.glob(
        "lib/padlens/python/padlens/_core" + sysconfig.get_config_var("EXT_SUFFIX")
    ):
        module.unlink()
    said = run(broken / "bin/padlens", "gdb", "-batch").stderr
    assert (
        f"-DPADLENS_PYTHONS={os.path.realpath(sys.executable)}" in said and "Traceback" not in said
    )
    (check,) = (check for check in doctor(broken) if check["path"] == "/usr/bin/gdb")
    assert not check["works"] and check["mend"].startswith("cmake -B build -DPADLENS_PYTHONS=")


def test_the_package_runs_with_what_it_declares(values_program, tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("*.deb")
    depends = run("dpkg-deb", "-f", package, "Depends").stdout
    assert all(name in depends for name in ("libdw1", "libfmt", "lldb-19 | "))
    run("dpkg-deb", "-x", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert (
        "3 bytes of padding"
        in run(usr / "bin/padlens", "lldb", "--batch", "-o", "layout Pair", values_program).stdout
    )
    manual = run("gzip", "-dc", usr / "share/man/man1/padlens.1.gz").stdout
    assert "census" in manual and "free\\-first" in manual
    script = f"source {usr}/share/bash-completion/completions/padlens; COMP_CWORD=2; COMP_WORDS=(padlens reorder --f)"
    script += '; _padlens; echo "${COMPREPLY[@]}"'
    assert (
        run("bash", "-c", script, env={"PATH": f"{usr}/bin:{os.environ['PATH']}"}).stdout
        == "--free-first --frame\n"
    )


def test_a_wheel_works_outside_the_checkout(values_program, tmp_path):
    python = DEPS / "conda/bin/python3"
    pip = [python, "-m", "pip", "--disable-pip-version-check"]
    run(
        *pip,
        "wheel",
        "--no-build-isolation",
        "-w",
        tmp_path,
        "-Ccmake.build-type=None",
        f"-Cbuild-dir={BUILD}/wheel",
        ROOT,
        timeout=900,
    )
    run(*pip, "install", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    code = f"import padlens; print(padlens.__file__, padlens.open('{values_program}').type('Pair').size)"
    assert (
        run(python, "-c", code, cwd=tmp_path / "site").stdout
        == f"{tmp_path}/site/padlens/__init__.py 8\n"
    )


def test_an_editors_debug_console(prefix, values_program):
    adapter = subprocess.Popen(
        ["timeout", str(TIMEOUT), "lldb-dap-19"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )

    def ask(command, arguments, awaited=None):
        body = json.dumps({"type": "request", "seq": 1, "command": command, "arguments": arguments})
        adapter.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        adapter.stdin.flush()
        while True:
            length = int(adapter.stdout.readline().split()[-1])
            message = json.loads(adapter.stdout.read(length + 2))
            if message.get("event", message.get("command")) == (awaited or command):
                return message.get("body")

    ask("initialize", {"adapterID": "lldb-dap"})
    load = f'plugin load "{prefix}/lib/padlens/libpadlens.so"'
    ask("launch", {"program": str(values_program), "initCommands": [load]})
    ask("setFunctionBreakpoints", {"breakpoints": [{"name": "stop_here"}]})
    thread = ask("configurationDone", {}, "stopped")["threadId"]
    caller = ask("stackTrace", {"threadId": thread})["stackFrames"][1]["id"]
    ask("scopes", {"frameId": caller})
    shown = ask("evaluate", {"expression": "layout dirty", "context": "repl", "frameId": caller})
    adapter.kill()
    assert 'text "hunter2"' in shown["result"] and "\x1b" not in shown["result"]
