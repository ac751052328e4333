"""`--html`, in headless Chromium."""

import json
import os
import re
from html import unescape

import pytest
from support import PYTHON_DBG, build, gcore, padlens, run


def answer_of(page, script, fragment=""):
    """What `script` returns once the page has run. The page's policy allows inline scripts."""
    probe = page.with_name("probe.html")
    report = f"(async () => {{ {HELPERS} {script} }})().then((answer) => document.body.dataset.answer = JSON.stringify(answer))"
    probe.write_text(page.read_text().replace("</body>", f"<script>{report}</script></body>"))
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", f"--user-data-dir={page.parent}/profile"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = run(
        "chromium", *flags, "--virtual-time-budget=5000", "--dump-dom", probe.as_uri() + fragment
    ).stdout
    return json.loads(unescape(re.search(r'data-answer="([^"]*)"', dom)[1]))


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


HELPERS = """
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const shown = () => document.getElementById("name")?.textContent;
const search = (value) => Object.assign(document.getElementById("search"), {value}).oninput();
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
const rows = (form, kind = "") => all(`.members tbody tr${kind}`, form).map((row) => all("td", row).map((cell) => cell.textContent));
"""


@pytest.fixture(scope="module")
def python_page(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "page.html"
    padlens("scan", PYTHON_DBG, "--html", "--output", page)
    return page


def test_the_ranking_sorts_and_shows_both_forms_at_one_scale(python_page):
    assert not re.search(r"https?:|<link|\bsrc=", python_page.read_text())
    first, largest, headings, widths = answer_of(
        python_page,
        """const first = shown();
        document.querySelector("th[data-key=size] button").click();
        const largest = document.querySelector("td").textContent;
        search("pyconfig");
        const width = (form) => form.querySelector(".part").style.width;
        return [first, largest, all("h3").map((h) => h.textContent), all(".form").map(width)];""",
    )
    assert (first, largest) == ("_is", "arena_map_mid")
    assert headings == ["As it is: 424 bytes", "Reordered: 400 bytes"] and widths[0] == widths[1]


def test_every_bit_of_padding_of_every_type_is_drawn_and_listed(python_page):
    wrong = answer_of(
        python_page,
        """const bits = (text) => text.split(":").reduce((sum, n, i) => sum + n * (i ? 1 : 8), 0);
        const folded = (text) => 8 * (text.match(/(\\d+) bytes?( and.*)? of padding/)?.[1] ?? 0) + 1 * (text.match(/(\\d+) bits? of padding/)?.[1] ?? 0);
        return data.types.filter((type) => {
          go(type, true);
          const form = document.querySelector(".form");
          const holes = rows(form, ".padding");
          const listed = holes.reduce((sum, row) => sum + bits(row[1]), 0);
          const inArrays = rows(form).reduce((sum, row) => sum + (row[2][0] === "[" ? folded(row[4]) : 0), 0);
          const drawn = new Set(all(".part.padding", form).map((part) => part.dataset.row));
          return listed + inArrays !== type.padding || drawn.size !== holes.length;
        }).map((type) => type.name);""",
    )
    assert wrong == []


def test_unions_bases_and_bit_fields_can_be_seen(page, tmp_path):
    source = """struct Base { long inherited; };
    struct T : Base { union { int one; float other; }; char far[9000]; unsigned bit : 1; long last; } t;"""
    padlens("scan", build(tmp_path, source, "-c", compiler="g++"), "--html", "--output", page)
    names, parts = answer_of(
        page,
        """search("T");
        const box = (part) => [part.title.split(" ")[0], [part.getBoundingClientRect().top, part.getBoundingClientRect().width]];
        return [rows(document).map((row) => row[2]), Object.fromEntries(all(".part").map(box))];""",
    )
    assert {"(base) Base", "inherited", "one", "other", "bit", "last"} <= set(names)
    assert parts["one"][0] != parts["other"][0] and parts["bit"][1] >= 2 and "last" in parts


def test_search_links_history_and_keys(python_page):
    answer = answer_of(
        python_page,
        """const found = ["_ts", "struct _ts", "PyThreadState", "FILE"].map((words) => (search(words), shown()));
        search("_IO_");
        const count = document.getElementById("count").textContent;
        search("PyUnicodeObject");
        press("/");
        press("Enter");
        all(".members a")[0].click();
        const later = () => new Promise((resolve) => addEventListener("hashchange", resolve, {once: true}));
        await later();
        const linked = shown();
        history.back();
        await later();
        const back = shown();
        search("");
        press("/");
        press("ArrowDown");
        return [found, count, linked, back, shown() !== back];""",
    )
    assert answer[0] == ["_ts", "_ts", "_ts", "_IO_FILE"] and "hidden" in answer[1]
    assert answer[2:] == ["PyCompactUnicodeObject", "PyUnicodeObject", True]
    assert answer_of(python_page, "return shown();", "#PyThreadState") == "_ts"


def test_a_census_has_the_heap_and_links_to_its_types(page, tmp_path):
    source = """#include <stdlib.h>
    struct Item { char a; struct Item *next; char b; } *head; void stop_here(void) {}
    int main(void) { for (int i = 0; i < 1000; i++) { struct Item *n = calloc(1, sizeof *n); n->next = head; head = n; } stop_here(); }"""
    program = build(tmp_path, source)
    padlens("census", program, "--core", gcore(program), "--html", "--output", page)
    heading, row, link = answer_of(
        page,
        """const row = document.querySelector(".overview tbody tr");
        return [all("h2")[0].textContent, all("td", row).map((cell) => cell.textContent), all("a", row)[0].hash];""",
    )
    assert heading.startswith("The heap has") and row[2:5] == ["1000", "Item", "proved"]
    assert "There are 1000" in answer_of(page, 'return all("main")[0].textContent;', link)


def test_names_stay_text(page, tmp_path):
    source = (
        "struct script {}; template <class> struct vector { char a; int b; }; vector<script> v;"
    )
    program = build(tmp_path, source, "-c", compiler="g++")
    program.write_bytes(program.read_bytes().replace(b"vector<script>", b"</script><img>"))
    padlens("show", program, "*img*", "--html", "--output", page)
    script = 'return [document.getElementById("name").textContent, document.images.length];'
    assert answer_of(page, script) == ["</script><img>", 0]
