"""Every form that debug info comes in, and every way that it can be missing."""

import shutil

import pytest
from support import build, debug, error, layouts, member, padlens, report, run, set_bytes

RECORD = """
struct Inner { char a; short b : 3; };
struct Sample { char tag; long number; struct Inner inner; } sample;
int main(void) { return sample.tag; }
"""
# The compiler's answer: tag, 7 bytes, number, a, 3 bits, and the tail.
MASK = "00" + "ff" * 7 + "00" * 8 + "00f8" + "ff" * 6


def mask_of(path, name="Sample"):
    return report("show", path, name)["padding_mask"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19", "g++", "clang++-19"])
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-2",
        "-gdwarf-3",
        "-gdwarf-4",
        "-gdwarf-5 -O2",
        "-gdwarf64",
        "-flto -O2 -rdynamic",
        "-gz=zlib",
        "-gdwarf-4 -fdebug-types-section",
        "-gdwarf-5 -fdebug-types-section",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-c",
        "-shared -fPIC",
    ],
)
def test_forms_of_dwarf(compiler, flags, tmp_path):
    linker = ["-fuse-ld=lld"] if "clang" in compiler else []
    assert mask_of(build(tmp_path, RECORD, *flags.split(), *linker, compiler=compiler)) == MASK


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("form", ["-c", "-c -gz=zlib", "-gsplit-dwarf"])
def test_type_units_that_no_linker_has_merged(compiler, version, form, tmp_path):
    flags = ["-fdebug-types-section", version, *form.split()]
    assert mask_of(build(tmp_path, RECORD, *flags, compiler=compiler)) == MASK


@pytest.mark.parametrize("flags", [[], ["-c"]])
def test_sections_compressed_with_zstd(flags, tmp_path):
    path = build(tmp_path, RECORD, *flags)
    run("objcopy", "--compress-debug-sections=zstd", path)
    assert "ZSTD" in run("readelf", "-t", path).stdout and mask_of(path) == MASK


def test_an_archive_and_a_kernel_module(tmp_path):
    first = build(tmp_path, RECORD, "-c", name="first.o")
    second = build(tmp_path, "struct Other { char c; int i; } other;", "-c", name="second.o")
    run("ar", "rc", tmp_path / "both.a", first, second)
    run("ld", "-r", first, second, "-o", tmp_path / "both.ko")
    for path in (tmp_path / "both.a", tmp_path / "both.ko"):
        assert (mask_of(path), mask_of(path, "Other")) == (MASK, "00ffffff00000000")


def test_a_debug_file_by_its_link(tmp_path):
    program = build(tmp_path, RECORD)
    run("objcopy", "--only-keep-debug", program, "source.debug", cwd=tmp_path)
    run("objcopy", "--strip-debug", "--add-gnu-debuglink=source.debug", program, cwd=tmp_path)
    assert mask_of(program) == MASK
    (tmp_path / "source.debug").unlink()
    assert "source.debug was not found" in error("show", program, "Sample")


def test_a_debug_file_by_build_id():
    assert report("show", "/lib/x86_64-linux-gnu/libc.so.6", "struct tm")["size"] == 56


@pytest.mark.parametrize("form", [[], ["-5"]])
def test_types_that_dwz_moved_to_a_shared_file(form, tmp_path):
    first = build(tmp_path, RECORD)
    shutil.copy(first, tmp_path / "second")
    run("dwz", *form, "-m", tmp_path / "shared.debug", first, tmp_path / "second")
    assert mask_of(first) == MASK
    assert layouts("lldb-19", first, ["Sample"], start=False)["Sample"]["padding_mask"] == MASK
    (tmp_path / "shared.debug").unlink()
    assert "shared.debug" in error("show", first, "Sample")


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_package_is_read_where_libdw_can_and_a_missing_dwo_is_named(compiler, version, tmp_path):
    first = "struct Other { short a; double b[3]; } other;"
    flags = ["-gsplit-dwarf", version]
    other = build(tmp_path, first, "-c", *flags, compiler=compiler, name="other.o")
    program = build(tmp_path, RECORD, other, *flags, compiler=compiler)
    pieces = sorted(tmp_path.glob("*.dwo"))
    run("llvm-dwp-19", *pieces, "-o", f"{program}.dwp")
    for piece in pieces:
        piece.unlink()
    if run("pkg-config", "--atleast-version=0.191", "libdw", check=False).returncode == 0:
        assert mask_of(program) == MASK and report("show", program, "other")["size"] == 32
    else:
        assert "0.191" in error("show", program, "Sample")
    (tmp_path / "source.dwp").unlink()
    assert ".dwo (and 1 more), which is missing" in error("show", program, "Sample")


def test_files_that_cannot_be_read_are_named_with_the_cause(tmp_path):
    program = build(tmp_path, RECORD)
    (tmp_path / "text").write_text("hello")
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(program.read_bytes()[:5000])
    run("strip", program, "-o", tmp_path / "bare")
    causes = {"text": "not an ELF", "empty": "not an ELF", "cut": "truncated", "bare": "-g"}
    for name, cause in {**causes, "absent": "No such file", ".": "not a regular file"}.items():
        message = error("show", tmp_path / name, "Sample")
        assert cause in message and str(tmp_path / name) in message
    assert "-g" in debug("lldb-19", tmp_path / "bare", ["layout Sample"], start=False)[0]


def test_an_incomplete_member_is_completed_from_elsewhere_or_shown_as_unknown(tmp_path):
    header = "struct Far { virtual void f(); char c; };"
    near = build(
        tmp_path,
        header + "struct Near { char a; Far far; int z; }; int get(Near *n) { return n->z; }",
        "-c",
        "-fPIC",
        compiler="g++",
        name="near",
    )
    alone = report("show", near, "Near")
    assert set_bytes(alone["unknown_mask"]) == list(range(8, 24))
    far = build(
        tmp_path, header + "void Far::f() {}", "-shared", "-fPIC", compiler="g++", name="libfar.so"
    )
    run(
        "g++",
        "-shared",
        near,
        "-Wl,--no-as-needed,-rpath,$ORIGIN",
        "-L.",
        "-lfar",
        "-o",
        "libnear.so",
        cwd=tmp_path,
    )
    whole = report("show", far.with_name("libnear.so"), "Near")
    assert whole["unknown_bits"] == 0 and member(whole, "c")["bit_offset"] == 128


def test_namesakes_stay_apart_and_the_one_in_scope_is_shown(tmp_path):
    (tmp_path / "other.c").write_text("struct Twin { int a; char b; }; struct Twin other = {1, 2};")
    source = """struct Twin { char b; int a; };
    void stop_here(void) {}
    int main(void) { struct Twin own = {3, 4}; stop_here(); }"""
    program = build(tmp_path, source, "other.c")
    message = error("show", program, "Twin")
    assert "other.c" in message and "source.c" in message
    for debugger in ("lldb-19", "gdb-13"):
        found = layouts(debugger, program, ["Twin", "own", "other"])
        masks = [layout["padding_mask"] for layout in found.values()]
        assert masks == ["00ffffff00000000", "00ffffff00000000", "0000000000ffffff"]


def test_several_names_and_globs(tmp_path):
    program = build(tmp_path, RECORD)
    assert len(report("show", program, "struct", "Inner", "Sample")["types"]) == 2
    assert [item["type"] for item in report("show", program, "S*")["types"]] == ["Sample"]
    assert "Did you mean 'Sample'" in error("show", program, "Smaple")
    assert "--core" in padlens("show", program, "sample.inner.a + 1", status=2).stderr


def test_big_endian_bit_fields(tmp_path):
    for version in (2, 5):
        flags = ["--target=s390x-linux-gnu", "-c", f"-gdwarf-{version}"]
        assert mask_of(build(tmp_path, RECORD, *flags, compiler="clang-19"), "Inner") == "001f"


@pytest.mark.parametrize(
    ("target", "flags", "size"),
    [
        ("arm64-apple-macos11", ["-c"], 24),
        ("x86_64-windows-msvc", ["-gdwarf", "-nostdlib", "-fuse-ld=lld", "-Wl,/entry:main"], 12),
        ("x86_64-windows-gnu", ["-nostdlib", "-fuse-ld=lld", "-Wl,-e,main"], 12),
    ],
)
def test_mach_o_and_pe_files_in_lldb(target, flags, size, tmp_path):
    source = RECORD + ("void __main(void) {}" if target.endswith("gnu") else "")
    program = build(
        tmp_path, source, f"--target={target}", *flags, compiler="clang-19", name="file.exe"
    )
    layout = layouts("lldb-19", program, ["Sample"], start=False)["Sample"]
    assert layout["abi"].split("-")[1:] == target.removesuffix("11").split("-")[1:]
    assert layout["size"] == size and set_bytes(layout["padding_mask"])[:3] == [1, 2, 3]
    assert report("show", program, "Sample")["size"] == size
    assert "Sample" in [item["type"] for item in report("scan", program)["types"]]


def test_a_member_pointer_under_msvc_does_not_crash_lldb(tmp_path):
    source = (
        "struct A { int x; }; struct B { char c; int A::*p; } b; A a; int main() { return b.c; }"
    )
    flags = [
        "--target=x86_64-windows-msvc",
        "-gdwarf",
        "-nostdlib",
        "-fuse-ld=lld",
        "-Wl,/entry:main",
    ]
    program = build(tmp_path, source, *flags, compiler="clang++-19", name="file.exe")
    refused, shown = debug("lldb-19", program, ["layout B", "layout A"], start=False)
    assert "member pointer" in refused and "4 bytes" in shown
    assert layouts("lldb-22", program, ["B"], start=False)["B"]["size"] == 8


def test_names_as_the_source_spells_them(tmp_path):
    source = """#include <array>
    #include <cstdint>
    namespace n { inline namespace v1 { struct Item { char a; long b; }; } using Id = long; }
    n::Item item; n::Id id; std::array<std::int16_t, 3> shorts; std::array<n::Id, 3> ids;"""
    path = build(tmp_path, source, "-c", compiler="g++")
    assert report("show", path, "n::Item")["type"] == "n::v1::Item"
    for name in ("std::array<int16_t, 3>", "array<std::int16_t,3>"):
        assert report("show", path, name)["size"] == 6
    assert report("show", path, "std::array<n::Id, 3>")["size"] == 24
    assert "no type is named" in error("show", path, "std::array<int16_t, 4>")
