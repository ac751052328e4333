"""`--confirm` repeats a run faithfully, and believes only a rerun that could have shown the leak."""

import json
import os
import signal
import subprocess

import pytest
from leaky import PRELUDE
from support import PADLENS, build, padlens


def suspect_program(folder, before):
    """Its hole of seven bits is a suspect after one run. `runs` counts those before this one."""
    source = f"""struct Flags {{ unsigned char low : 1; }};
    void emit(struct Flags *flags) {{ write(fileno(fopen("/dev/null", "w")), flags, 1); }}
    int main(void) {{
        FILE *log = fopen("{folder}/runs", "a");
        long runs = ftell(log);
        fputc('x', log), fflush(log);
        struct Flags flags, clean;
        memset(&clean, 0, 1);
        {before};
        flags.low = 1;
        emit(&flags);
    }}"""
    return build(folder, PRELUDE + source)


def confirm(folder, program, status, **options):
    words = ["leaks", "--confirm", "--json", "--output", folder / "report", "--", program]
    said = padlens(*words, status=status, **options).stderr
    return [item["verdict"] for item in json.loads((folder / "report").read_text())["leaks"]], said


@pytest.mark.parametrize("size", [0, 300_000])
def test_each_rerun_gets_the_same_input(size, tmp_path):
    program = suspect_program(
        tmp_path, "int c; while ((c = getchar()) == ' ') {} if (c != '5') return 0"
    )
    text = " " * size + "5\n"
    assert confirm(tmp_path, program, 1, input=text)[0] == ["leak"]
    (tmp_path / "input").write_text(text)
    with (tmp_path / "input").open() as file:
        assert confirm(tmp_path, program, 1, stdin=file)[0] == ["leak"]


@pytest.mark.parametrize(
    ("rerun", "reason"),
    [
        ("return 0", "did not reach"),
        ("return emit(&clean), 0", "did not reach"),
        ("return 3", "status 3"),
        ("abort()", "killed"),
    ],
)
def test_a_rerun_that_shows_nothing_clears_nothing(rerun, reason, tmp_path):
    verdicts, said = confirm(tmp_path, suspect_program(tmp_path, f"if (runs) {rerun}"), 0, input="")
    assert verdicts == ["suspect"] and reason in said


def test_a_rerun_that_sends_the_same_object_clean_clears_it(tmp_path):
    program = suspect_program(tmp_path, "if (runs) memset(&flags, 0, 1)")
    assert confirm(tmp_path, program, 0, input="")[0] == []


def test_ctrl_c_stops_the_reruns(tmp_path):
    program = suspect_program(tmp_path, 'if (runs) write(1, "ready\\n", 6), pause()')
    process = subprocess.Popen(
        [PADLENS, "leaks", "--confirm", "--", program],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout.readline() == b"ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert b"1 suspect" in process.communicate(timeout=20)[1]
    assert (tmp_path / "runs").read_text() == "xx"
