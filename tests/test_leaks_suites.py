"""`leaks` over the programs that a script, `make` or a test runner starts."""

import json

import pytest
from leaky import LEAKY, PRELUDE, leaks
from support import build, padlens, run

STARTER = (
    PRELUDE
    + """#include <spawn.h>
#include <sys/wait.h>
extern char **environ;
int main(int count, char **words) { pid_t child; int status = 0; HOW; return status != 0; }"""
)
WAYS = {
    "system": "status = system(words[1])",
    "popen": 'FILE *f = popen(words[1], "r"); while (getc(f) >= 0) {} status = pclose(f)',
    "posix_spawnp": "posix_spawnp(&child, words[1], 0, 0, words + 1, environ); wait(&status)",
    "empty environment": "execle(words[1], words[1], NULL, (char *[]){NULL})",
    "fexecve": 'fexecve(fileno(fopen(words[1], "r")), words + 1, environ)',
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_start_a_program_is_followed(way, tmp_path):
    leaky = build(tmp_path, LEAKY, name="leaky")
    starter = build(tmp_path, STARTER.replace("HOW", WAYS[way]))
    (finding,) = leaks(tmp_path, "--", starter, leaky, status=1)[0]["leaks"]
    assert (finding["type"], finding["process"], finding["count"]) == ("Packet", str(leaky), 3)


@pytest.mark.parametrize("preload", [{}, {"LD_PRELOAD": "libm.so.6"}])
@pytest.mark.parametrize("way", ["system", "posix_spawnp"])
def test_a_child_sees_what_it_would_alone(way, preload, tmp_path):
    starter = build(tmp_path, STARTER.replace("HOW", WAYS[way]))
    command = "echo \"$0\" 'it'\\''s'; env | sort" if way == "system" else "env"
    _, watched = leaks(tmp_path, "--", starter, command, status=0, env=preload)
    assert watched.stdout == run(starter, command, cwd=tmp_path, env=preload).stdout


def test_a_parallel_suite_gives_each_leak_once(tmp_path):
    build(tmp_path, LEAKY, name="leaky")
    build(tmp_path, LEAKY, "-static", name="sealed")
    build(tmp_path, "int main(void) {}", "-fsanitize=address", name="sanitized")
    targets = " ".join(f"t{number}" for number in range(40))
    (tmp_path / "Makefile").write_text(
        f"check: {targets}\n\t./sealed >out && ASAN_OPTIONS=detect_leaks=0 ./sanitized\n"
        "t%:\n\tcp leaky $@ && ./$@ | cat | gzip >$@.gz\n"
    )
    found, _ = leaks(tmp_path, "--", "make", "-j8", "check", status=1)
    assert [(finding["type"], finding["count"]) for finding in found["leaks"]] == [("Packet", 120)]
    assert found["program_status"] == 0
    assert found["unwatched"][:2] == [
        f"{tmp_path}/sanitized: it is built with a sanitizer",
        f"{tmp_path}/sealed: it is static",
    ]


def test_a_script_that_starts_nothing_watchable_is_no_clean_run(tmp_path):
    leaks(tmp_path, "--", "env", build(tmp_path, LEAKY, "-static"), status=2)


def test_the_exit_status_can_be_chosen(tmp_path):
    leaks(tmp_path, "--error-exitcode", 42, "--", build(tmp_path, LEAKY), status=42)
    for own in (0, 1, 7):
        leaks(tmp_path, "--error-exitcode", 42, "--", "sh", "-c", f"exit {own}", status=own)


def test_sarif_has_the_sink_and_the_origin(tmp_path):
    words = ["--sarif", "--output", "out.sarif", "--", build(tmp_path, LEAKY)]
    padlens("leaks", *words, status=1, cwd=tmp_path)
    log = json.loads((tmp_path / "out.sarif").read_text())
    (result,) = log["runs"][0]["results"]
    places = [result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations")]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places] == [
        ("source.c", 13),
        ("source.c", 9),
    ]
