"""Types that only some compilers and options make."""

import random

import pytest
from support import (
    FIXTURES,
    build,
    clang_target,
    error,
    flat,
    member,
    padlens,
    report,
    run,
    set_bytes,
    values,
)

TYPES = FIXTURES / "types"


def sizes_on_targets(path, name):
    return {entry["abi"]: entry.get("size") for entry in report("abi", path, name)["abis"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_bit_precise_integer_ends_in_padding(compiler, tmp_path):
    program = build(tmp_path, TYPES / "bit_int.c", compiler=compiler)
    wide, narrow = report("show", program, "W", "N")["types"]
    assert (wide["size"], wide["align"], wide["padding_bits"]) == (24, 8, 56)
    assert (narrow["padding_mask"], narrow["unknown_bits"]) == ("0000feff", 0)
    assert narrow["members"][0]["type"] == "unsigned _BitInt(17)"
    assert "pack" not in padlens("why", program, "V").stdout.split("\n")[0]


def test_a_width_that_the_compiler_leaves_out_is_unknown(tmp_path):
    program = build(tmp_path, TYPES / "bit_int.c", compiler="clang-19")
    narrow = report("show", program, "N")
    assert (narrow["padding_mask"], narrow["unknown_mask"]) == ("00000000", "0000feff")
    sizes = sizes_on_targets(program, "W")
    assert (sizes["aarch64-linux-gnu"], sizes["i386-linux-gnu"]) == (32, None)


def test_bit_precise_integers_move_as_clang_lays_them_out(tmp_path):
    widths = [2, 8, 9, 17, 32, 33, 64, 65, 100, 128]
    source = "".join(f"struct B{n} {{ char c; _BitInt({n}) x; }} b{n} = {{1, -1}};" for n in widths)
    program = build(tmp_path, source, "-c")
    moved = {n: sizes_on_targets(program, f"B{n}") for n in widths}
    for target in moved[2].keys() - {"msp430", "avr"}:
        checks = [f'_Static_assert(sizeof(struct B{n}) == {moved[n][target]}, "");' for n in widths]
        flags = ["-c", *clang_target(target)]
        build(tmp_path, source + "".join(checks), *flags, compiler="clang-22", name="there.o")
    big = build(tmp_path, source, "-c", "--target=s390x-linux-gnu", compiler="clang-22")
    shown = report("show", big, "b17")
    assert (shown["padding_mask"], values(shown)["x"]) == ("00fffffffffe0000", "-1")


def test_short_enums_follow_the_compiler_that_is_named(tmp_path):
    source = (
        (TYPES / "short_enums.c").read_text()
        + """
    struct E { char a; enum { kLow = -129 } low; char b; enum { kHigh = 255 } high;
               enum { kWide = 65536 } wide; int_fast8_t fast; } e;"""
    )
    flags = ["-c", "-ffreestanding"]
    builds = {
        "x86_64-linux-gnu": build(tmp_path, source, "-c", name="host.o"),
        "arm-none-eabi-gcc": build(
            tmp_path, source, *flags, compiler="arm-none-eabi-gcc", name="gcc.o"
        ),
        "arm-none-eabi": build(
            tmp_path, source, *flags, "--target=arm-none-eabi", compiler="clang-19", name="clang.o"
        ),
    }
    for name in ("M", "E"):
        truth = {target: report("show", path, name)["size"] for target, path in builds.items()}
        for target, path in builds.items():
            assert report("show", path, name)["abi"] == target
            assert sizes_on_targets(path, name).items() >= truth.items(), (name, target)
    assert "as clang has it" in flat(padlens("abi", builds["x86_64-linux-gnu"], "M").stdout)


def test_an_enum_with_a_fixed_type_keeps_its_size(tmp_path):
    source = "#include <stdint.h>\nenum A : int { a }; enum B : uint32_t { b }; enum class C { c };"
    program = build(tmp_path, source + "struct S { A x; B y; C z; } s;", "-c", compiler="g++")
    assert sizes_on_targets(program, "S")["arm-none-eabi-gcc"] == 12


def test_a_long_double_that_is_a_quad(tmp_path):
    source = "struct Q { long double x; } q = {1.5L};"
    note = '__attribute__((section(".note.android.ident"))) const int ident[3] = {0};'
    android = ["-c", "--target=x86_64-linux-android"]
    for path in (
        build(tmp_path, source, "-c", "-mlong-double-128", name="gcc.o"),
        build(tmp_path, source + note, *android, compiler="clang-19", name="android.o"),
    ):
        shown = report("show", path, "q")
        assert (shown["padding_bits"], values(shown)["x"]) == (0, "1.5")
    usual = build(tmp_path, source, "-c")
    assert report("show", usual, "Q", "--abi", "x86_64-linux-android")["padding_bits"] == 0
    assert report("show", usual, "Q", "--abi", "i686-linux-android")["size"] == 8


def test_a_complex_quad_is_never_taken_for_padding(tmp_path):
    by_clang = report(
        "show", build(tmp_path, TYPES / "quad_floats.c", "-c", compiler="clang-19"), "C"
    )
    assert (by_clang["padding_bits"], by_clang["unknown_bits"]) == (0, 96)
    by_gcc = report("show", build(tmp_path, "struct C { _Complex _Float128 z; } c;", "-c"), "C")
    assert (by_gcc["padding_bits"], by_gcc["unknown_bits"]) == (0, 0)


def test_scalars_stored_in_the_other_byte_order(tmp_path):
    source = (TYPES / "storage_order.c").read_text()
    program = build(
        tmp_path, source + "struct Outer { char c : 2; struct Hdr h; } o = {1, {258, 1, 2}};"
    )
    header = report("show", program, "h")
    assert values(header) == {"len": "258", "a": "1", "b": "2"}
    assert (header["padding_mask"], header["nonzero_padding_bytes"]) == ("000007ff", 0)
    assert report("show", program, "o")["padding_mask"] == "fcff000007ff"
    text = padlens("show", program, "o").stdout
    assert "001·····" in text and "not zero" not in text
    assert report("show", program, "o.h.b")["value"] == "2"


def test_random_bit_fields_in_the_other_byte_order(tmp_path):
    rng = random.Random(1)
    widths = [[rng.randint(1, 16) for _ in range(rng.randint(1, 6))] for _ in range(100)]
    source = "".join(
        f"struct R{n} {{ {''.join(f'short f{i} : {w};' for i, w in enumerate(fields))} }};"
        f"struct {{ char c : 3; struct R{n} r; }} v{n} = {{-1, {{{'-1,' * len(fields)}}}}};"
        for n, fields in enumerate(widths)
    )
    program = build(tmp_path, source, "-c", "-fsso-struct=big-endian")
    for shown in report("show", program, *(f"v{n}" for n in range(100)))["types"]:
        assert (
            bytes(255 ^ byte for byte in bytes.fromhex(shown["bytes"])).hex()
            == shown["padding_mask"]
        )
        assert set(values(member(shown, "r")).values()) == {"-1"}


def test_a_signed_pointer_is_a_pointer(tmp_path):
    source = "struct S { char c; int *__ptrauth(2, 1, 7) p; } s;"
    flags = ["-c", "--target=aarch64-linux-pauthtest"]
    layout = report("show", build(tmp_path, source, *flags, compiler="clang-22"), "S")
    assert set_bytes(layout["padding_mask"]) == [1, 2, 3, 4, 5, 6, 7]
    assert (layout["unknown_bits"], member(layout, "p")["type"]) == (0, "int *__ptrauth")


def test_another_language_is_shown_as_its_debug_info_has_it(tmp_path):
    (tmp_path / "shapes.ads").write_text("""package Shapes is
       type Kind is (Dot, Line, Box, Ring);
       type Counts is array (3 .. 7) of Short_Integer;
       type Shape (K : Kind := Dot) is record
          Seen : Counts;
          case K is
             when Dot => Small : Character; Far : Long_Integer;
             when Line .. Box => Near : Short_Integer; Long : Long_Integer;
             when others => Half : Short_Integer; Real : Long_Float;
          end case;
       end record;
       S : Shape := (K => Box, Seen => (others => 2), Near => 1, Long => 9);
    end Shapes;""")
    run(
        "x86_64-linux-gnu-gcc-12",
        "-g",
        "-c",
        "-fgnat-encodings=minimal",
        "shapes.ads",
        cwd=tmp_path,
    )
    shape = report("show", tmp_path / "shapes.o", "shapes__shape")
    # As gnat's -gnatR3 lists it.
    assert set_bytes(shape["padding_mask"]) == [1, *range(12, 16), *range(18, 24)]
    assert (member(shape, "seen")["count"], shape["unknown_bits"]) == (5, 0)
    assert "not modelled" in error("reorder", tmp_path / "shapes.o", "shapes__shape")
