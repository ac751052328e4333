"""A correct program does under `leaks` just what it does alone."""

import json
import shutil

import pytest
from support import FIXTURES, PADLENS, run

HARMLESS = FIXTURES / "harmless"
CASES = json.loads((HARMLESS / "cases.json").read_text())


def watch(folder, *words, **options):
    path = folder / "report.json"
    result = run(
        PADLENS, "leaks", "--json", "--output", path, *words, cwd=folder, check=False, **options
    )
    return json.loads(path.read_text()), result


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["build"])
def test_the_same_output_and_status(case, tmp_path):
    shutil.copytree(HARMLESS, tmp_path, dirs_exist_ok=True)
    run("sh", "-c", case["build"], cwd=tmp_path)
    environment = case.get("environment")
    alone = run("./a.out", cwd=tmp_path, env=environment)
    options = case.get("options", "").split()
    found, watched = watch(tmp_path, *options, "--", "./a.out", env=environment)
    assert (watched.stdout, found["program_status"]) == (alone.stdout, 0)
    assert not options or not any(options[1].split(":")[0] in gap for gap in found["unwatched"])
