"""`--html`, in headless Chromium."""

import json
import os
import re
from html import unescape

import pytest
from support import PYTHON_DBG, build, padlens, run


def answer_of(page, script):
    """What `script` returns once the page has run. The page's policy allows inline scripts."""
    probe = page.with_name("probe.html")
    report = f"document.body.dataset.answer = JSON.stringify((() => {{ {script} }})())"
    probe.write_text(page.read_text().replace("</body>", f"<script>{report}</script></body>"))
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", f"--user-data-dir={page.parent}/profile"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = run("chromium", *flags, "--dump-dom", probe.as_uri()).stdout
    return json.loads(unescape(re.search(r'data-answer="([^"]*)"', dom)[1]))


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def test_the_ranking_sorts_and_searches_and_shows_both_forms(page):
    padlens("scan", PYTHON_DBG, "--html", "--output", page)
    assert not re.search(r"https?:|<link|\bsrc=", page.read_text())
    first, largest, found, forms, tip = answer_of(
        page,
        """const top = () => document.querySelector("td").textContent;
        const first = top();
        document.querySelector("th[data-key=size]").click();
        const largest = top();
        Object.assign(document.getElementById("search"), {value: "pyconfig"}).oninput();
        document.querySelector(".part").dispatchEvent(new MouseEvent("mousemove", {bubbles: true}));
        const forms = [...document.querySelectorAll("h3")].map((heading) => heading.textContent);
        return [first, largest, top(), forms, document.getElementById("tip").textContent];""",
    )
    assert (first, largest, found) == ("_is", "arena_map_mid", "PyConfig")
    assert forms == ["As it is: 424 bytes", "Reordered: 400 bytes"] and "_config_init" in tip


def test_names_stay_text(page, tmp_path):
    source = (
        "struct script {}; template <class> struct vector { char a; int b; }; vector<script> v;"
    )
    program = build(tmp_path, source, "-c", compiler="g++")
    program.write_bytes(program.read_bytes().replace(b"vector<script>", b"</script><img>"))
    padlens("show", program, "*img*", "--html", "--output", page)
    script = 'return [document.getElementById("name").textContent, document.images.length];'
    assert answer_of(page, script) == ["</script><img>", 0]
