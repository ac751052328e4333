"""The manual's examples, run as they are written."""

import doctest
import os
import re

import pytest
from support import BUILD, ROOT, build, debug, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples_in(page):
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        parts = re.split(r"^(\$|\(lldb\)) (.*)\n", block, flags=re.MULTILINE)[1:]
        yield from zip(parts[0::3], parts[1::3], parts[2::3], strict=True)


def output_of(prompt, command, folder):
    for name in ("examples", "fixtures"):
        if not (folder / name).exists():
            (folder / name).symlink_to(ROOT / name)
    if prompt == "(lldb)":
        program = build(folder, ROOT / "examples/reply.c")
        return debug("lldb-19", program, [command], stop="reply.c:34")[0] + "\n"
    path = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    return run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, env=path, check=False).stdout


def steady(text):
    """Without what differs from run to run: addresses and their cache lines, poison, libc's heap."""
    text = re.sub(r"0x(7f|55)[0-9a-f]{10}|(?<=holding)(\s+[0-9a-f]{2}\b)+", "", text)
    text = re.sub(r" ─+ cache line.*\n", "", text)
    return re.sub(r"(?s)\d+ more left out.*", "", text)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_in(page))], ids=lambda page: page.name
)
def test_commands_print_what_the_page_shows(page, tmp_path):
    for prompt, command, shown in examples_in(page):
        assert steady(output_of(prompt, command, tmp_path)) == steady(shown), command


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(build(tmp_path, ROOT / "examples/reply.c").parent)
    failed, tried = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert tried > 0 and failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
