"""`diff` and budgets as a gate: what must fail, what must not, and what gets checked in."""

import json
import shutil

import jsonschema
import pytest
from support import DEPS, FIXTURES, build, error, flat, on_x86_64, padlens, report, run
from test_rust import rustc

CHANGES = FIXTURES / "changes"
SCHEMA = json.loads((DEPS / "sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json").read_text())


def builds(folder, old, new, compiler="gcc"):
    """The old build, its saved scan, and the new build."""
    paths = []
    for name, source in (("old", old), ("new", new)):
        (folder / name).mkdir()
        paths.append(build(folder / name, source, "-c", compiler=compiler))
    padlens("scan", paths[0], "--json", "--output", folder / "saved.json")
    return paths[0], folder / "saved.json", paths[1]


def changes(folder, old, new, *words, compiler="gcc", status=1):
    """From a build, which its saved scan must agree with."""
    *olds, new = builds(folder, old, new, compiler)
    found = [report("diff", side, new, *words, status=status) for side in olds]
    assert found[0]["changes"] == found[1]["changes"]
    return {change["type"]: change for change in found[0]["changes"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_kind_a_sign_and_an_enums_value(compiler, tmp_path):
    source = (CHANGES / "member_types.c").read_text()
    found = changes(tmp_path, source, "#define NEW\n" + source, compiler=compiler)
    assert [(m["change"], m["name"]) for m in found["msg"]["members"]] == [
        ("retyped", name) for name in ("id", "len", "p")
    ]
    assert found["st"]["values"] == [{"name": "FAIL", "old": 1, "new": 2}]


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_a_moved_vtable_slot(compiler, tmp_path):
    source = (CHANGES / "vtable_order.cpp").read_text()
    found = changes(tmp_path, source, "#define NEW\n" + source, compiler=compiler)
    assert found["I"]["slots"] == [
        {"name": "b()", "old": 3, "new": 2},
        {"name": "a()", "old": 2, "new": 3},
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("struct S { enum { kA, kB } e; } s;", "struct S { enum { kB, kA } e; } s;"),
        ("typedef enum { kA, kB } E; void f(E) {}", "typedef enum { kA = 5, kB } E; void f(E) {}"),
        (
            "struct A { int x; }; struct S { A a; } s;",
            "struct B { float x; }; struct S { B a; } s;",
        ),
        ("typedef int N; struct S { N n[2]; } s;", "typedef float N; struct S { N n[2]; } s;"),
        ("struct S { int a, b; } s;", "struct S { int b, a; } s;"),
        on_x86_64("struct S { long double x; } s;", "struct S { __float128 x; } s;"),
        (
            "struct S { virtual void f() {} virtual ~S() {} } s;",
            "struct S { virtual void f() {} } s;",
        ),
        ("enum A { kA = 1 }; struct S { A e; } s;", "enum B { kB = 5 }; struct S { B e; } s;"),
        (
            "#include <optional>\nstruct S { std::optional<int> a; } s;",
            "#include <optional>\nstruct S { std::optional<float> a; } s;",
        ),
        ("struct S { virtual void f(int) {} } s;", "struct S { virtual void f(long) {} } s;"),
        ("typedef struct { int a; } S; S s;", "typedef struct Tag { long a; } S; S s;"),
        (
            "int f() { struct L { int a; } l{}; return l.a; }",
            "int f() { struct L { long b; } l{}; return l.b; }",
        ),
    ],
)
def test_what_fails(old, new, tmp_path):
    assert changes(tmp_path, old, new, compiler="g++")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("struct S { unsigned a; } s;", "typedef unsigned Id; struct S { Id a; } s;"),
        ("struct S { char a; int b; } s;", "struct S { char renamed; int b; } s;"),
        ("typedef struct { int a; } S; S s;", "typedef struct Tag { int a; } S; S s;"),
        ("struct A { int x; }; struct S { A a; } s;", "struct B { int x; }; struct S { B a; } s;"),
        ("enum E { kA } e;", "enum E { kA, kB } e;"),
        (
            "struct B { virtual void f() {} }; struct S : B {} s;",
            "struct B { virtual void f() {} }; struct S : B { void f() override {} } s;",
        ),
        (
            "int f() { struct State { int a; } s{}; return s.a; }",
            "int f() { struct State { int a; } s{}; return s.a; } int g() { struct State { long a, b; } s{}; return s.a; }",
        ),
        (
            "struct S {} s; int f() { struct State { int a; } s{}; return s.a; }",
            "struct S {} s; int g() { struct State { long x, y; } s{}; return s.x; }",
        ),
    ],
)
def test_what_passes(old, new, tmp_path):
    assert changes(tmp_path, old, new, compiler="g++", status=0) == {}


def test_a_renamed_member_is_no_new_hole_and_a_new_tag_no_new_type(tmp_path):
    old = "typedef struct { char a; int b; } S; S s;"
    first, _, second = builds(tmp_path, old, "typedef struct Tag { char z; int b, c; } S; S s;")
    found = report("diff", first, second, status=1)
    assert (found["changes"][0]["new_holes"], found["added"], found["removed"]) == ([], [], [])
    assert "renamed z: was a" in flat(padlens("diff", first, second, status=1).stdout)


def test_comparing_nothing_never_passes(tmp_path):
    old, _, new = builds(tmp_path, "struct S { long a[4]; } s;", "struct S { long a[1]; } s;")
    assert "32 -> 8" in padlens("diff", old, new, "--source", old.parent, status=1).stdout
    other = build(tmp_path, "struct Other { int x; } o;", "-c")
    assert "nothing was compared" in error("diff", old, other)
    assert "nothing was compared" in error("diff", old, other, "--name", "S")
    assert "Typo" in error("diff", old, new, "--name", "S", "--name", "Typo")


def test_format_1_is_compared_on_what_it_holds(tmp_path):
    source = (FIXTURES / "scans/format-1.c").read_text()
    unsigned = build(tmp_path, source.replace("short y", "unsigned short y"), "-c")
    assert "retyped" in padlens("diff", FIXTURES / "scans/format-1.json", unsigned, status=1).stdout


@pytest.mark.x86_64
def test_a_rust_record_beside_its_c_mirror(tmp_path):
    source = (CHANGES / "mirror.rs").read_text()
    rust = rustc(tmp_path, source, "ffi", "--crate-type=lib", "--emit=obj").with_suffix(".o")
    text = padlens(
        "diff",
        rust,
        build(tmp_path, CHANGES / "mirror.c", "-c"),
        "--pair",
        "Sample=struct Sample",
        status=1,
    ).stdout
    assert "48 -> 32 bytes" in text and "offset 16 -> 8" in text
    right = "typedef struct { unsigned char kind; unsigned __int128 id; unsigned n; } sample_t; sample_t s;"
    mirror = build(tmp_path, right, "-c")
    padlens("diff", rust, mirror, "--pair", "ffi::Sample=sample_t")
    assert "Did you mean 'sample_t'" in error("diff", rust, mirror, "--pair", "Sample=sample")


def test_two_layouts_of_one_name_say_where_each_came_from(tmp_path):
    (tmp_path / "both.h").write_text("struct Twin { WIDTH x; };")
    units = [
        build(
            tmp_path,
            f'#include "both.h"\nstruct Twin {width}_twin;',
            "-c",
            f"-DWIDTH={width}",
            name=width,
        )
        for width in ("int", "long")
    ]
    text = flat(padlens("scan", *units, cwd=tmp_path).stdout)
    assert "4 bytes at both.h:1, compiled from int.c in int" in text and "long.c in long" in text


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("is_repository", [True, False])
def test_a_saved_scan_is_the_same_from_any_checkout(compiler, is_repository, tmp_path):
    (tmp_path / "one/src").mkdir(parents=True)
    (tmp_path / "one/src/unit.cpp").write_text("""#include <map>
    template <class F> struct Holder { F f; }; auto call = [] {}; Holder<decltype(call)> holder{call};
    struct Own { std::map<int, int> pairs; } own;""")
    if is_repository:
        run("git", "init", "-q", tmp_path / "one")
    shutil.copytree(tmp_path / "one", tmp_path / "deeper/two")
    programs = [
        build(tmp_path / top, tmp_path / top / "src/unit.cpp", "-c", compiler=compiler)
        for top in ("one", "deeper/two")
    ]
    (saved,) = {padlens("scan", program, "--json").stdout for program in programs}
    files = {item["type"]: item["file"] for item in json.loads(saved)["types"]}
    assert files["Own"] == ("src/unit.cpp" if is_repository else "unit.cpp")
    assert not [name for name in files if name.startswith("std::")]
    assert "std::_Rb_tree_header" in padlens("scan", programs[0], "--json", "--system").stdout


def test_budgets_from_a_file(tmp_path):
    program = build(
        tmp_path,
        "struct Wire { char a; int b; } wire; struct Hot { _Atomic int a, b; } *hot;",
        "-c",
    )
    budgets = tmp_path / "budgets"
    budgets.write_bytes(
        "\ufeff# Ours\r\nbudget  Wire = 8  # bytes\r\n\r\n--no-padding 'H*'\r\n".encode()
    )
    padlens("scan", program, "--budgets", budgets)
    budgets.write_text("no-padding struct Wire\nno-false-sharing Hot\n")
    assert padlens("scan", program, "--budgets", budgets, status=1).stdout.count("Over budget") == 2
    for text, cause in (("\nno-paddin Wire", "budgets:2"), ("# none", "no budgets")):
        budgets.write_text(text)
        assert cause in error("scan", program, "--budgets", budgets)


def test_sarif_is_valid_and_names_the_line(tmp_path):
    source = (CHANGES / "member_types.c").read_text()
    old, _, new = builds(
        tmp_path, source, "#define NEW\n" + source + "struct L { char a; long b; char c; } l;"
    )
    for words, status, rules in (
        (["diff", old, new], 1, {"enum-changed", "layout-changed"}),
        (["diff", old, old], 0, set()),
        (["scan", new], 0, {"reorderable"}),
        (["scan", new, "--no-padding", "L", "--budget", "L=1"], 1, {"no-padding", "size-budget"}),
    ):
        log = json.loads(padlens(*words, "--sarif", status=status, cwd=tmp_path).stdout)
        jsonschema.validate(log, SCHEMA)
        results = log["runs"][0]["results"]
        assert {result["ruleId"] for result in results} == rules
        for result in results:
            place = result["locations"][0]["physicalLocation"]
            assert (
                place["artifactLocation"]["uri"] == "new/source.c"
                and place["region"]["startLine"] > 1
            )
