"""BTF, against the DWARF that it was made from."""

import struct

import pytest
from random_records import definitions, generate
from support import DEPS, PYTHON_DBG, build, error, padlens, report, run


def layout_of(members):
    return [
        (m["name"], m["bit_offset"], m["bit_size"], layout_of(m.get("inner", []))) for m in members
    ]


def scanned(path):
    types = report("scan", path)["types"]
    return {(t["type"], t["size"], t["padding_bits"], str(layout_of(t["members"]))) for t in types}


def encode(program, name, *options):
    run("pahole", *options, f"--btf_encode_detached={program.parent / name}", program)
    return program.parent / name


@pytest.fixture
def kernel(tmp_path):
    source = "struct pt_regs { long r15; } r; struct list { char c; struct list *next; } l;"
    return encode(build(tmp_path, source, "-c", name="kernel.o"), "vmlinux")


def test_every_record_of_a_real_program_agrees_with_its_dwarf(tmp_path):
    # Later releases of pahole stop at an _Atomic type.
    run(
        DEPS / "debian-12/usr/bin/pahole",
        f"--btf_encode_detached={tmp_path / 'python.btf'}",
        PYTHON_DBG,
    )
    from_btf, from_dwarf = scanned(tmp_path / "python.btf"), scanned(PYTHON_DBG)
    assert len(from_btf) > 500
    # Without a processor, a long double's padding is unknown. gcc hides a transparent union.
    differing = {name for name, *_ in from_btf - from_dwarf}
    assert differing <= {"max_align_t", "__SOCKADDR_ARG", "__CONST_SOCKADDR_ARG"}


@pytest.mark.parametrize("by", ["pahole", "gcc", "clang"])
def test_random_records_in_a_btf_section(by, tmp_path):
    source = definitions(generate(7, 200, traceable=True))
    # pahole writes no floats unless it is asked to.
    flags = ["-c", "--target=bpfeb"] if by == "clang" else ["-c"]
    both = build(tmp_path, source, *flags, compiler="clang-19" if by == "clang" else "gcc")
    expected = scanned(both)
    if by == "gcc":
        run("gcc", "-gbtf", "-c", "source.c", "-o", both, cwd=tmp_path)
    if by == "pahole":
        run("objcopy", f"--add-section=.BTF={encode(both, 'raw', '--btf_gen_floats')}", both)
    run("llvm-objcopy-19", "--strip-debug", both)
    assert len(expected) == 200 and scanned(both) == expected


def test_a_modules_types_continue_its_kernels(kernel, tmp_path):
    source = "struct list { char c; struct list *next; }; struct mine { char a; struct list l; } m;"
    module = encode(build(tmp_path, source, "-c", name="module.o"), "module", "--btf_base", kernel)
    assert report("show", module, "struct mine")["padding_mask"] == ("00" + "ff" * 7) * 2 + "00" * 8
    assert [item["type"] for item in report("scan", module)["types"]] == ["mine"]
    run("objcopy", "-g", f"--add-section=.BTF={module}", "module.o", "module.ko", cwd=tmp_path)
    assert report("show", tmp_path / "module.ko", "mine")["size"] == 24

    encode(build(tmp_path, "struct other_kernel { int x; } o;", "-c", name="other.o"), "vmlinux")
    assert "another kernel" in error("show", module, "mine")


def test_the_processor_comes_from_the_kernels_registers(kernel):
    assert report("show", kernel, "list")["abi"] == "x86_64-linux-gnu"
    assert "No layout changed" in padlens("diff", kernel, kernel).stdout


def test_an_unknown_kind_and_a_cut_file_are_named(kernel):
    content = bytearray(kernel.read_bytes())
    kernel.write_bytes(content[:60])
    assert "truncated or damaged" in error("show", kernel, "list")
    struct.pack_into("<I", content, 28, 27 << 24)
    kernel.write_bytes(content)
    assert "kind 27, which is newer than libbpf" in error("show", kernel, "list")


def test_a_complex_number_is_no_long_double(tmp_path):
    (tmp_path / "unit.c").write_text("struct T { long l; _Complex double z; } t;")
    run("gcc", "-gbtf", "-c", "unit.c", cwd=tmp_path)
    layout = report("show", tmp_path / "unit.o", "T")
    assert (layout["align"], layout["padding_bits"]) == (8, 0)
