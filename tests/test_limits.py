"""Each limit is a quick, clear refusal, and damaged input is never a crash."""

import re

import pytest
from damage import faults
from support import BUILD, FIXTURES, build, debug, error, padlens, report, run


def nested(depth):
    lines = [f"struct N{level + 1} {{ struct N{level} inner; }};" for level in range(depth)]
    return f"struct N0 {{ char a; int b; }}; {' '.join(lines)} struct N{depth} deepest;"


def test_nesting(tmp_path):
    path = build(tmp_path, nested(600), "-c")
    assert report("show", path, "N400", "--depth", "1")["padding_bits"] == 24
    said = padlens("show", path, "N600").stderr
    assert "512 levels" in said


def test_rows_and_the_size_of_a_value(tmp_path):
    source = """struct Pair { char a; int b; }; struct Many { struct Pair pairs[1L << 40]; } *many = (void *)&many;
    void stop_here(void) {} int main(void) { stop_here(); }"""
    program = build(tmp_path, source)
    assert report("show", program, "Many")["padding_bits"] == 24 << 40
    assert "1000000 rows" in error("show", program, "Many", "--all")
    assert "1000000 members" in error("show", program, "Many", "--all", "--json")
    assert "limit" in error("show", program, "Many", "--count", str(1 << 40))
    assert "values are read up to" in debug("gdb-13", program, ["layout many"])[0]


def test_members(tmp_path):
    """Written in assembly, as a compiler needs minutes for such a record."""
    source = r"""
    .section .debug_abbrev
    .byte 1, 0x11, 1, 0, 0,  2, 0x13, 1, 3, 8, 11, 11, 0, 0,  3, 13, 0, 0x49, 0x11, 0, 0
    .byte 4, 0x24, 0, 11, 11, 0, 0,  0
    .section .debug_info
    0: .long 2f - 1f
    1: .short 4; .long 0; .byte 8, 1
    3: .byte 4, 1
    4: .byte 2; .asciz "Cyclic"; .byte 1, 3, 4b - 0b, 0
    .byte 2; .asciz "Crowd"; .byte 1
    .fill 1000001, 2, 3 + 256 * 12
    .byte 0, 0
    2:"""
    (tmp_path / "crowd.s").write_text(source)
    run("as", "crowd.s", "-o", "crowd.o", cwd=tmp_path)
    assert "1000000 members" in error("show", tmp_path / "crowd.o", "Crowd")
    assert "contains itself" in padlens("show", tmp_path / "crowd.o", "Cyclic").stderr


def test_members_with_holes_that_overlap(tmp_path):
    source = """struct Pair { char a; int b; }; struct Swapped { int b; char a; };
    union Small { struct Pair a[1 << 20]; struct Swapped b[1 << 20]; } *small;
    union Huge { struct Pair a[1L << 30]; struct Swapped b[1L << 30]; } *huge;"""
    path = build(tmp_path, source, "-c")
    assert report("show", path, "Small")["padding_bits"] == 0
    assert f"more than {4 << 30} bytes, which is the limit" in error("show", path, "Huge")


def test_the_length_of_a_name(tmp_path):
    fits, too_long = "A" * 1_000_000, "B" * ((1 << 20) + 1)
    source = f"""struct {fits} {{ char a; int b; }}; struct {too_long} {{ char a; int b; }};
    struct Fits {{ struct {fits} inner; }} fits; struct TooLong {{ struct {too_long} inner; }} long_;"""
    path = build(tmp_path, source, "-c")
    assert report("show", path, "Fits")["padding_bits"] == 24
    said = padlens("show", path, "TooLong")
    assert "8 bytes unknown" in said.stdout
    assert f"longer than the limit of {1 << 20} bytes" in said.stderr
    assert len(said.stdout + said.stderr) < 5000


def test_a_record_that_doubles_at_each_level_is_quick(tmp_path):
    lines = [f"union U{n + 1} {{ union U{n} a, b; }};" for n in range(22)]
    path = build(
        tmp_path, f"union U0 {{ char a[3]; short b; }}; {' '.join(lines)} union U22 top;", "-c"
    )
    assert "1 byte of padding" in padlens("show", path, "U22", timeout=20).stdout


def test_control_characters_in_names_stay_text(tmp_path):
    path = build(tmp_path, "struct AxxxxB { char cxxxxd; int e; char f; } g;", "-c")
    path.write_bytes(path.read_bytes().replace(b"xxxx", b"\x1b[2J"))
    for words in (
        ["show", "A*"],
        ["show", "A*", "--grid"],
        ["why", "A*"],
        ["reorder", "A*"],
        ["abi", "A*"],
        ["scan"],
        ["scan", "--json"],
    ):
        said = padlens(words[0], path, *words[1:]).stdout
        assert "[2J" in said and not re.search(r"[\x00-\x09\x0b-\x1f]", said)


def test_damaged_binaries_and_cores(tmp_path):
    assert faults(tmp_path, 80, 1) == []


@pytest.mark.parametrize(
    "folder", sorted((FIXTURES / "crashes").iterdir()), ids=lambda path: path.name
)
def test_inputs_that_once_failed_a_fuzzer(folder, tmp_path):
    build(tmp_path, FIXTURES / "programs/small.cpp", "-shared", "-fPIC")
    run(BUILD / f"tests/fuzz_{folder.name}", *folder.iterdir(), cwd=tmp_path, timeout=30)
