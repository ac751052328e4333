"""`scan`, its filters and budgets, saved scans, and `diff` of two builds."""

import json
import os
import re

import pytest
from support import (
    FIXTURES,
    LIBSTDCXX,
    MAIN_DEBUGGERS,
    PADLENS,
    PYTHON_DBG,
    build,
    debug,
    error,
    flat,
    on_x86_64,
    padlens,
    parse,
    report,
    run,
)

OLD = """#include <stdatomic.h>
#include <stdio.h>
struct Loose { char a; long b; char c; } loose;
typedef struct { int x; char y; } Named;
union Either { char a[5]; int b; } either;
struct Outer { Named named; int more; } outer;
struct Outermost { struct Outer outer; } outermost;
struct __attribute__((packed)) Wire { char kind; int length; } wire;
struct Hot { atomic_int a, b; } hot;
int main(void) { return fileno(stdin); }
"""
OWN = ["Loose", "Either", "Named", "Outer", "Outermost", "Hot", "Wire"]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return build(tmp_path_factory.mktemp("old"), OLD)


def names(*words):
    return [item["type"] for item in report("scan", *words)["types"]]


def test_each_record_once_with_the_largest_saving_first(old):
    found = report("scan", old, old, "--source", "source.c")["types"]
    assert [item["type"] for item in found] == OWN
    assert [found[0][key] for key in ("size", "padding_bits", "best_size", "line")] == [
        24,
        112,
        16,
        3,
    ]
    text = padlens("scan", old).stdout
    assert "_IO_FILE" not in text and "from system headers" in flat(text)
    assert "_IO_FILE" in padlens("scan", old, "--system").stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--name Outer*", ["Outer", "Outermost"]),
        ("--min-size 13", ["Loose"]),
        ("--max-size 5", ["Wire"]),
        ("--min-waste 4", ["Loose"]),
        ("--reorderable", ["Loose"]),
        ("--contains Named", ["Outer", "Outermost"]),
        ("--misaligned", ["Wire"]),
        ("--false-sharing", ["Hot"]),
    ],
)
def test_filters(old, words, expected):
    assert names(old, "--source", "source.c", *words.split()) == expected


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_debuggers_give_the_same_scan(debugger, old):
    assert parse(debug(debugger, old, ["layout scan --json"], start=False)[0]) == report(
        "scan", old
    )


def test_budgets(old):
    padlens("scan", old, "--no-padding", "Wire", "--budget", "Outer*=12")
    assert "14 bytes of padding" in flat(
        padlens("scan", old, "--no-padding", "Lo*", status=1).stdout
    )
    padlens("scan", old, "--budget", "Outer=11", status=1)
    assert "matches no type" in error("scan", old, "--no-padding", "Gone")


def test_definitions_that_differ_only_deep_inside_are_not_merged(tmp_path):
    body = "struct Part {{ {} }}; struct Whole {{ Part part; }} {};"
    (tmp_path / "other.cpp").write_text(body.format("int a; char b;", "second"))
    source = body.format("char b; int a;", "first") + "int main() {}"
    program = build(tmp_path, source, "other.cpp", compiler="g++")
    assert sorted(names(program)) == ["Part", "Part", "Whole", "Whole"]
    assert "one-definition rule" in flat(padlens("scan", program).stdout)


@pytest.mark.parametrize("path", [PYTHON_DBG, on_x86_64(LIBSTDCXX)])
def test_the_output_is_the_same_for_any_number_of_threads(path):
    scans = {padlens("scan", path, "--json", env={"PADLENS_THREADS": n}).stdout for n in "1275"}
    assert len(scans) == 1


@pytest.mark.x86_64
def test_all_that_pahole_lists_is_there_with_its_size():
    listed = run("pahole", "-F", "dwarf", "--sizes", PYTHON_DBG).stdout
    theirs = {(name, int(size)) for name, size, _ in map(str.split, listed.splitlines())}
    ours = {(item["type"], item["size"]) for item in report("scan", PYTHON_DBG)["types"]}
    assert len(theirs) > 200 and theirs <= ours


def test_a_diff_names_the_root_cause_not_all_that_contains_it(old, tmp_path):
    new = build(tmp_path, "\n\n" + OLD.replace("int x; char y;", "char y; long x; short z;"))
    text = flat(padlens("diff", old, new, status=1).stdout)
    assert text.startswith("Named")
    assert all(
        re.search(pattern, text)
        for pattern in (r"added z", r"moved.* y", r"resized.* x", "new hole")
    )
    padlens("diff", old, new, "--growth", status=1)
    padlens("diff", new, old, "--growth", status=0)


def test_a_new_file_or_line_is_no_change(old, tmp_path):
    padlens("diff", old, build(tmp_path, "\n\n" + OLD, name="moved"), status=0)
    padlens("diff", old, build(tmp_path, OLD, compiler="clang-19"), "--name", "Loose", status=0)


def test_a_saved_scan_opens_however_an_editor_left_it(old, tmp_path):
    saved = tmp_path / "saved.json"
    padlens("scan", old, "--json", "--output", saved)
    content = json.loads(saved.read_text())
    grown = build(tmp_path, OLD.replace("char c;", "char c[9];"))
    for text in (
        json.dumps(content),
        "\ufeff" + json.dumps(content, indent="\t", sort_keys=True).replace("\n", "\r\n"),
    ):
        saved.write_bytes(text.encode())
        padlens("diff", saved, old, status=0)
        assert "Loose" in padlens("diff", saved, grown, status=1).stdout
    saved.write_text(json.dumps({**content, "format": 99}))
    assert "format 99" in error("diff", saved, old)
    saved.write_text(json.dumps(content).replace('"size": 24', '"size": "24"'))
    assert '"size" in it is not a whole number' in error("diff", saved, old)
    saved.write_text(json.dumps(content)[:200])
    assert "saved scan" in error("diff", saved, old)


def test_a_scan_saved_in_format_1_opens_whole(tmp_path):
    saved = FIXTURES / "scans/format-1.json"
    program = build(tmp_path, FIXTURES / "scans/format-1.c", "-c")
    found = report("diff", saved, program)
    assert not any(found[key] for key in ("changes", "added", "removed"))
    changed = build(
        tmp_path, (FIXTURES / "scans/format-1.c").read_text().replace("short y", "long y"), "-c"
    )
    padlens("diff", saved, changed, status=1)


def test_a_failed_write_keeps_the_old_file(old, tmp_path):
    saved = tmp_path / "saved.json"
    saved.write_text("old")
    command = 'trap "" XFSZ; ulimit -f 1; exec "$@"'
    result = run(
        "sh", "-c", command, "sh", PADLENS, "scan", old, "--json", "--output", saved, check=False
    )
    assert result.returncode == 2 and "saved.json" in result.stderr
    assert saved.read_text() == "old" and list(tmp_path.iterdir()) == [saved]


def test_one_of_two_equal_namesakes_changes(tmp_path):
    def library(name, more):
        (tmp_path / "other.c").write_text(f"struct Twin {{ int a; {more} }} second;")
        return build(tmp_path, "struct Twin { int a; } first;", "other.c", "-shared", name=name)

    assert (
        "4 -> 16" in padlens("diff", library("old", ""), library("new", "long b;"), status=1).stdout
    )


def test_filters_take_typedefs_and_folders_and_refuse_typos(old, tmp_path):
    assert names(old, "--name", "FILE") == ["_IO_FILE"]
    padlens("scan", old, "--no-padding", "FILE", status=1)
    here = report("scan", old, "--source", ".", cwd=old.parent)["types"]
    assert [item["type"] for item in here] == OWN
    assert "match no type" in error("diff", old, old, "--name", "Nope")


@pytest.mark.x86_64
def test_best_sizes_are_those_that_reorder_finds():
    best = {item["type"]: item["best_size"] for item in report("scan", LIBSTDCXX)["types"]}
    found = report("reorder", LIBSTDCXX, "__gnu_cxx::*", "__cxxabiv1::*")["types"]
    found = [item for item in found if item["type"] in best]  # The others are typedefs.
    assert len(found) > 100
    assert [item["type"] for item in found if item["best_size"] != best[item["type"]]] == []


def test_a_template_over_both_library_abis_breaks_no_rule(tmp_path):
    source = "#include <string>\ntemplate <class T> struct Box { T item; }; Box<std::string> NAME;"
    old, new = (
        build(
            tmp_path,
            source,
            "-c",
            f"-DNAME=box{abi}",
            f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
            compiler="g++",
            name=f"abi{abi}",
        )
        for abi in (0, 1)
    )
    boxes = report("scan", old, new, "--name", "Box*")["types"]
    assert sorted(item["size"] for item in boxes if not item.get("has_namesake")) == [8, 32]
    (change,) = report("diff", old, new, "--name", "Box*", status=1)["changes"]
    assert (change["old_size"], change["new_size"]) == (8, 32)


@pytest.mark.parametrize(
    ("before", "after", "name", "change"),
    [
        ("typedef struct { int a; } S[1]; S s;", ("int", "long"), "*S", "resized"),
        ("typedef struct { int a; } *Handle; Handle h;", ("int", "long"), "*Handle", "resized"),
        ("typedef struct { int a; } S, *P; P p; S s;", ("int", "long"), "S", "resized"),
        ("struct S { long n; int a[]; } s;", ("int", "short"), "S", "reshaped"),
        ("struct S { int a[2][3]; } s;", ("[2][3]", "[3][2]"), "S", "reshaped"),
    ],
)
def test_changes_that_are_easy_to_miss(before, after, name, change, tmp_path):
    old = build(tmp_path, before, "-c", name="old")
    new = build(tmp_path, before.replace(*after), "-c", name="new")
    padlens("scan", old, "--json", "--output", tmp_path / "saved")
    for side in (old, tmp_path / "saved"):
        (found,) = report("diff", side, new, status=1)["changes"]
        assert (found["type"], found["members"][0]["change"]) == (name, change)


def test_a_source_path_from_another_folder(old, tmp_path):
    relative = os.path.relpath(old.parent, tmp_path)
    for path in (relative, relative + "/", relative + "/source.c"):
        found = report("scan", old, "--source", path, cwd=tmp_path)["types"]
        assert [item["type"] for item in found] == OWN


def test_a_short_option_is_not_taken_for_a_file(old):
    assert "Did you mean '--output'?" in error("scan", old, "-o", "saved")


def test_a_nameless_record_goes_by_any_of_its_typedefs(tmp_path):
    source = "typedef struct { char a; int b; } Node, *Link; Link link;"
    old = build(tmp_path, source, "-c", name="old")
    grown = source.replace("int", "long") + "typedef Node Alias; Alias alias;"
    new = build(tmp_path, grown, "-c", name="new")
    padlens("scan", new, "--json", "--output", tmp_path / "saved")
    for sides in ((old, new), (tmp_path / "saved", old)):
        found = report("diff", *sides, status=1)
        assert (len(found["changes"]), found["added"], found["removed"]) == (1, [], [])
    assert "7 bytes of padding" in flat(
        padlens("scan", new, "--no-padding", "Alias", status=1).stdout
    )


def test_threads_that_share_the_building_of_types_give_the_same_scan(tmp_path):
    source = "struct Far { virtual void f(); }; struct Shared { virtual void g() {} char c; };"
    source += "".join(
        f"struct R{n} : {'virtual ' * (n % 50 == 0)}Shared {{ char a; {['long', 'Far', f'R{n - 2}'][n % 3]} b; char c[{n % 7 + 1}]; }} r{n};"
        for n in range(9000)
    )
    program = build(tmp_path, source, "-c", compiler="g++")
    assert (
        len({padlens("scan", program, "--json", env={"PADLENS_THREADS": n}).stdout for n in "123"})
        == 1
    )
