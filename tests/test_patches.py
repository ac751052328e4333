"""`reorder --patch`, judged by `patch`, `git apply` and the compiler."""

import json
import os
import random
import shlex

import pytest
from support import FIXTURES, PADLENS, build, flat, padlens, report, run


def compiled(folder, source, compiler="gcc"):
    return build(folder, source, "-c", compiler=compiler, name="unit")


def source_file(folder):
    return next(folder.glob("unit.c*"))


def patched(folder, source, name="T", compiler="gcc", tool=("patch", "-p1", "--binary", "-i")):
    """The text after the patch, which must then compile to the size that `reorder` promised."""
    program = compiled(folder, source, compiler)
    promised = report("reorder", program, name)["best_size"]
    padlens("reorder", program, name, "--patch", "--output", "fix.patch", cwd=folder)
    run(*tool, "fix.patch", cwd=folder)
    text = source_file(folder).read_bytes().decode()
    assert report("show", compiled(folder, text, compiler), name)["size"] == promised
    return text


def declined(folder, program, name="T"):
    result = padlens("reorder", program, name, "--patch", status=2, cwd=folder)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("tool", [("patch", "-p1", "--binary", "-i"), ("git", "apply")])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_declaration_moves_with_its_comments(compiler, tool, line_end, tmp_path):
    moved = """    /* Set while it runs; see "}". */
    char busy;   /* One of 0 and 1,
                    and never 2. */
"""
    before = """typedef struct {
    char kind;  // What it is.
    long id;
#ifdef LOGGING
    void *log;
#endif
    union { long l; double d; };
@
    long last;
} T;
T t;"""
    source = before.replace("@\n", moved + "    // The end.\n").replace("\n", line_end)
    expected = before.replace("@\n", "    // The end.\n").replace(
        "    long id", moved + "    long id"
    )
    assert patched(tmp_path, source, compiler=compiler, tool=tool) == expected.replace(
        "\n", line_end
    )


@pytest.mark.parametrize(
    "body",
    [
        "public: bool a; private: long b; bool c;",
        "public: char a; long b; int get() const { return c; } char c = 3;",
        "public: char a, b; long x; char c, d;",
        "public: char a; long x;\n#if 1\n char c;\n#endif\n",
        "public: char a; long x; enum K : char { kOne }; K kind;",
        "public: T() : a{1}, x(2) {} char a; long x; struct { char c; } named;",
    ],
)
def test_another_move_is_found_where_the_first_is_not_allowed(body, tmp_path):
    source = f"class T {{ {body} }} t;\n"
    text = patched(tmp_path, source, compiler="g++")
    assert sorted(text.split()) == sorted(source.split())
    compiled(tmp_path, text + "auto is_still_public = sizeof t.a;", "g++")


def test_access_and_initialisers_that_stand_in_the_way_are_named(tmp_path):
    source = "struct T { char a; private: long b; protected: char c; } t;"
    assert "another access" in declined(tmp_path, compiled(tmp_path, source, "g++"))
    source = "struct T { char a = 1; long b = a; char c = b; } t;"
    assert "shares a name" in declined(tmp_path, compiled(tmp_path, source, "g++"))
    source = "template <class X> struct T { char a; X b; char c; }; T<long> t;"
    assert "template" in declined(tmp_path, compiled(tmp_path, source, "g++"))


@pytest.mark.parametrize(
    "edit",
    [
        ("struct", "\nstruct"),
        ("char c", "char renamed"),
        ("char c;", "char c; int more;"),
        ("char c", "long c"),
        ("long b", "long *b"),
        ("d[2]", "d[3]"),
    ],
)
def test_a_file_that_no_longer_matches_is_declined(edit, tmp_path):
    source = "struct T {\n char a;\n long b;\n char c;\n char d[2];\n} t;\n"
    program = compiled(tmp_path, source)
    os.utime(source_file(tmp_path))
    assert "+ long b" in padlens("reorder", program, "T", "--patch", cwd=tmp_path).stdout
    source_file(tmp_path).write_text(source.replace(*edit))
    assert "build" in declined(tmp_path, program)


def test_a_file_outside_the_current_folder_is_declined(tmp_path):
    program = compiled(tmp_path, "struct T { char a; long b; char c; } t;")
    (tmp_path / "elsewhere").mkdir()
    assert "current folder" in declined(tmp_path / "elsewhere", program)


@pytest.mark.parametrize("compiler", ["gcc", "clang++-19"])
def test_random_records_get_their_promised_sizes_and_keep_every_line(compiler, tmp_path):
    rng = random.Random(1)
    kinds = [
        "char {}",
        "short {}",
        "int {}",
        "long {}",
        "char {}[3]",
        "int {} : 5",
        "int (*{})(int)",
    ]
    forms = ["  {};\n"] * 6 + [
        "  {}; // tail\n",
        "\n  // head\n  {};\n\n",
        "#if 1\n  {};\n#endif\n",
    ]
    source = "".join(
        f"struct R{n} {{\n"
        + "".join(
            rng.choice(forms).format(rng.choice(kinds).format(f"m{i}"))
            for i in range(rng.randint(3, 14))
        )
        + f"}} r{n};\n"
        for n in range(200)
    )
    program = compiled(tmp_path, source, compiler)
    made = run(PADLENS, "reorder", program, "R*", "--patch", "--json", cwd=tmp_path, check=False)
    answer = json.loads(made.stdout)
    run("git", "apply", input=answer["patch"], cwd=tmp_path)
    text = source_file(tmp_path).read_text()
    assert sorted(filter(None, text.splitlines())) == sorted(filter(None, source.splitlines()))
    sizes = {
        t["type"]: t["size"] for t in report("scan", compiled(tmp_path, text, compiler))["types"]
    }
    done = [t for t in answer["types"] if not t["declined"]]
    assert len(done) > 185 and sum(t["best_size"] < t["size"] for t in done) > 100
    assert [t["type"] for t in done if sizes[t["type"]] != t["best_size"]] == []


@pytest.mark.x86_64
def test_the_moves_come_first_and_the_command_rewrites_initialisers(tmp_path):
    source = "struct T { char a; long b; char c; } t = {1, 2, 3};\n"
    source += "int main(void) { return t.a * 100 + t.b * 10 + t.c; }"
    program = build(tmp_path, source, name="unit")
    assert "24 -> 16 bytes if you move `c` after `a`" in padlens("reorder", program, "T").stdout
    command = shlex.split(report("reorder", program, "T", cwd=tmp_path)["rewrite_command"])
    run("clang-reorder-fields-22", *command[1:], cwd=tmp_path)
    again = build(tmp_path, source_file(tmp_path), name="again")
    assert (report("show", again, "T")["size"], run(again, check=False).returncode) == (16, 123)


def test_the_source_is_short_and_has_only_what_was_written(tmp_path):
    source = """#include <set>
    #include <string>
    struct Base { int x; }; struct alignas(16) Wide { char c; };
    class T : private Base { char a; std::set<std::string> names; Wide wide; char z; } t;"""
    text = report("reorder", compiled(tmp_path, source, "g++"), "T")["source"]
    assert "std::set<std::string> names;" in text and "private Base" in text
    assert "aligned" not in text


def test_a_common_initial_sequence_stays(tmp_path):
    program = build(tmp_path, FIXTURES / "changes/common_prefix.c")
    assert {t["best_size"] - t["size"] for t in report("scan", program)["types"]} == {0}
    assert "common initial sequence with ev_key" in flat(
        padlens("reorder", program, "ev_any").stdout.replace("//", "")
    )
    source = """struct A { char tag; long x; char y; long z; char w; };
    struct Head { char tag; long x; }; struct B { struct Head head; long other; };
    struct Holder { union { struct A a; struct B b; }; } holder;"""
    order = report("reorder", compiled(tmp_path, source), "A")
    assert (order["order"][:2], order["best_size"]) == (["tag", "x"], 32)


def test_doxygens_comments_stay_with_what_they_are_about(tmp_path):
    first, last = "  char a;\n  ///< About a.\n", "  char c;\n  ///< About c.\n"
    middle = "  long x;\n  ///< About x.\n  ///@{\n"
    text = patched(tmp_path, "struct T {\n" + first + middle + last + "  ///@}\n} t;")
    assert text == "struct T {\n" + first + last + middle + "  ///@}\n} t;"


def test_a_macro_in_a_bound_may_need_an_earlier_enum(tmp_path):
    source = "#define LEN (K + 1)\nstruct T {\n char a;\n long x;\n enum { K = 2 } k;\n long y;\n char c[LEN];\n} t;"
    text = patched(tmp_path, source)
    assert text.index("enum") < text.index("c[LEN]")
