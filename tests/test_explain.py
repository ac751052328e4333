"""`why`, `reorder` and `abi`, with compilers as judges."""

import itertools
import random
import re

import pytest
from random_records import definitions, generate
from support import (
    FIXTURES,
    LIBSTDCXX,
    PYTHON_DBG,
    build,
    clang_target,
    error,
    flat,
    padlens,
    report,
    run,
)

EXAMPLES = FIXTURES / "worked_examples.c"


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return build(tmp_path_factory.mktemp("examples"), EXAMPLES, "-c")


def reordered(tmp_path, source, *words, compiler="gcc"):
    return report("reorder", build(tmp_path, source, "-c", compiler=compiler), "T", *words)


@pytest.mark.parametrize("target", ["i386-linux-gnu", "i686-pc-windows-msvc", "x86_64-linux-gnu"])
def test_worked_examples_move_between_their_targets(examples, target, tmp_path):
    moved = report("show", examples, "*", "--abi", target)["types"]
    assert len(moved) >= 20
    checks = []
    for layout in moved:
        name = layout["type"] if layout["type"].endswith("_name") else "struct " + layout["type"]
        checks.append(f"SIZE({name}, {layout['size']});")
        checks += [f"AT({name}, {m['name']}, {m['bit_offset'] // 8});" for m in layout["members"]]
    source = EXAMPLES.read_text() + "\n".join(checks)
    build(tmp_path, source, f"--target={target}", "-ffreestanding", "-c", compiler="clang-19")


def test_every_worked_example_is_derived_step_by_step(examples):
    for why in report("why", examples, "*")["types"]:
        end = 0
        for step in why["steps"]:
            assert (
                step["bit_offset"]
                == end + step["hole_bits"]
                == -(-end // (8 * step["effective_align"])) * 8 * step["effective_align"]
            )
            end = step["bit_offset"] + step["bit_size"]
        assert end + why["tail_bits"] == why["size"] * 8


def test_packing_is_inferred_and_its_cost_is_told(examples):
    packs = [report("why", examples, f"pack{n}")["inferred_pack"] for n in (4, 2, 1)]
    # A pack of 4 moves nothing in this record, so it leaves no trace.
    assert packs == [0, 2, 1]
    text = flat(padlens("why", examples, "pack2").stdout)
    assert "inferred" in text and "Misaligned: d" in text
    assert "fault" in padlens("why", examples, "pack2", "--abi", "arm-none-eabi").stdout
    assert report("why", examples, "aligned_member")["aligned_by"] == "x"
    assert report("show", examples, "char_double", "--pack", "2")["size"] == 10


def test_wrong_abis_and_packs_get_the_choices(examples):
    assert "riscv64-linux-gnu" in error("show", examples, "mixed", "--abi", "vax")
    assert "1, 2, 4, 8 and 16" in error("show", examples, "mixed", "--pack", "3")


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
@pytest.mark.parametrize("words", [[], ["--explicit"]])
@pytest.mark.parametrize("seed", [3, 4])
def test_the_source_compiles_to_the_promised_size(seed, compiler, words, tmp_path):
    records = generate(seed, 120, cxx=compiler == "g++")
    program = build(tmp_path, definitions(records), "-c", compiler=compiler)
    known = {
        item["type"] for item in report("scan", program)["types"] if item["best_size"] is not None
    }
    names = [record.name for record in records if record.name in known]
    sources = [
        re.sub(rf"\b{item['type']}\b", "New" + item["type"], item["source"])
        for item in report("reorder", program, *names, *words)["types"]
    ]
    assert len(sources) > 110
    build(tmp_path, definitions(records) + "".join(sources), "-c", compiler=compiler, name="again")


def test_an_object_files_vtable_places_its_virtual_bases(tmp_path):
    source = """struct Odd { char text[9]; }; struct Wide { long number; }; struct Last { char letter; };
    #pragma pack(1)
    struct Packed : virtual Odd, virtual Wide, virtual Last {} packed;"""
    linked = build(tmp_path, source, "-shared", "-fPIC", compiler="g++", name="linked")
    layouts = [
        report("show", file, "Packed")
        for file in (build(tmp_path, source, "-c", compiler="g++"), linked)
    ]
    assert layouts[0]["members"] == layouts[1]["members"] and layouts[0]["align"] == 1


def test_explicit_names_every_bit_and_moves_nothing(tmp_path):
    source = "struct T { char a; int b : 3; long c; int : 0; short d : 9; int : 0; char e; } t;"
    before = report("show", build(tmp_path, source, "-c"), "T")
    after = report(
        "show",
        build(tmp_path, reordered(tmp_path, source, "--explicit")["source"] + "struct T t;", "-c"),
        "T",
    )
    assert after["padding_bits"] == 0
    assert [item for item in after["members"] if "padding" not in item["name"]] == before["members"]


def test_up_to_eight_members_no_order_is_smaller(tmp_path):
    rng = random.Random(5)
    kinds = ["char {}", "short {}", "int {}", "long {}", "char {}[3]", "short {}[3]", "int {} : 20"]
    kinds += ["int {} : 13", "short {} : 9", "char {} : 5", "long {} : 40"]
    for count in (4, 5, 5, 6, 6, 6, 7):
        fields = [rng.choice(kinds).format(f"m{index}") + ";" for index in range(count)]
        sizes = ",".join(
            f"sizeof(struct {{ {' '.join(order)} }})" for order in itertools.permutations(fields)
        )
        (tmp_path / "all.c").write_text(f"int sizes[] = {{{sizes}}};")
        assembly = run("gcc", "-S", "-o", "-", tmp_path / "all.c").stdout.split(".section")[0]
        best = min(map(int, re.findall(r"\.long\s+(\d+)", assembly)))
        assert reordered(tmp_path, f"struct T {{ {' '.join(fields)} }} t;")["best_size"] == best, (
            fields
        )


@pytest.mark.parametrize(
    ("members", "words", "place", "name"),
    [
        ("char a; long b; char c; long d; char tail[1];", [], -1, "tail"),
        ("char a; long b; char c; char tail[];", [], -1, "tail"),
        ("struct { char c; } head; long b; char c;", [], 0, "head"),
        ("char a; long b; char c; long d; char e;", ["--pin", "c"], 2, "c"),
    ],
)
def test_members_that_must_stay_do(members, words, place, name, tmp_path):
    assert reordered(tmp_path, f"struct T {{ {members} }} t;", *words)["order"][place] == name


def test_a_first_record_moves_when_it_is_freed(tmp_path):
    source = "struct T { struct { char c; } head; long b; } t;"
    source = source.replace("long b;", "long b; char tail[1];")
    assert reordered(tmp_path, source)["best_size"] == 24
    assert reordered(tmp_path, source, "--free-first")["best_size"] == 16


def test_meanings_that_cannot_be_seen_are_named(tmp_path):
    plain = "struct T { char a; long b; char c; } t;"
    assert "initialises" in reordered(tmp_path, plain, compiler="g++")["cautions"][-1]
    assert "wire" in reordered(tmp_path, "#pragma pack(2)\n" + plain)["cautions"][0]
    apart = "struct T { char a; _Alignas(64) long b; } t;"
    assert "threads" in reordered(tmp_path, apart)["cautions"][0]


def test_no_what_if_without_a_reproduced_layout(tmp_path):
    source = "struct Far { virtual void f(); }; struct T { char a; Far far; }; int get(T *t) { return t->a; }"
    path = build(tmp_path, source, "-c", compiler="g++")
    for verb in ("reorder", "why", "abi"):
        assert "no what-if" in error(verb, path, "T")


def test_pythons_records():
    best = {item["type"]: item["best_size"] for item in report("scan", PYTHON_DBG)["types"]}
    assert [best[name] for name in ("PyConfig", "_ts", "tok_state", "_is")] == [
        400,
        344,
        2832,
        107728,
    ]


@pytest.mark.parametrize("path", [PYTHON_DBG, LIBSTDCXX])
def test_the_engine_reproduces_real_records(path):
    types = report("scan", path)["types"]
    # gcc lists no members for a transparent union.
    assert {item["type"] for item in types if item["best_size"] is None} <= {
        "__SOCKADDR_ARG",
        "__CONST_SOCKADDR_ARG",
    }


def test_one_packed_member_is_not_a_packed_record(tmp_path):
    source = "struct T { char a; long l __attribute__((packed)); char b; int i; char c; long z; char y; } t;"
    assert report("show", build(tmp_path, source, "-c"), "T")["align"] == 8


def test_reordered_source_keeps_nested_types_and_qualifiers(tmp_path):
    other = "struct Other { int get() const; };"
    members = (
        "char a; Head head; State state; Id id; int (Other::*get)() const; Later *later; char z;"
    )
    nested = "enum class State : char { kOn }; struct Head { State s; long n; }; using Id = long; struct Later;"
    source = reordered(tmp_path, f"{other} struct T {{ {nested} {members} }} t;", compiler="g++")[
        "source"
    ]
    build(
        tmp_path,
        f"{other}\n{source}\nvoid use(T &t) {{ t.get = &Other::get; }}",
        "-c",
        compiler="g++",
    )


@pytest.mark.parametrize(
    ("member", "declined"),
    [
        ("enum class E : size_t {} e;", None),
        ("enum { kBig = 1LL << 40 } e;", "windows-msvc"),
        ("float v __attribute__((vector_size(32)));", None),
        ("void (A::*m)();", None),
        ("void (Both::*m)();", "windows-msvc"),
        ("Box<uint64_t> box;", ("i386", "arm-none", "riscv32", "windows", "mips", "msp430", "avr")),
    ],
)
def test_a_what_if_is_clangs_layout_or_is_declined(member, declined, tmp_path):
    source = f"""#include <stddef.h>
    #include <stdint.h>
    struct A {{ int a; }}; struct B {{ int b; }}; struct Both : A, B {{}} both;
    template <class X> struct Box {{ X x; }};
    struct T {{ char c; {member} }} t;"""
    parts = [declined] if isinstance(declined, str) else declined or []
    for entry in report("abi", build(tmp_path, source, "-c", compiler="g++"), "T")["abis"]:
        assert ("size" not in entry) == any(part in entry["abi"] for part in parts), entry
        if "size" in entry:
            check = f"static_assert(sizeof(T) == {entry['size']});"
            flags = [*clang_target(entry["abi"]), "-ffreestanding", "-nostdinc++", "-c"]
            build(tmp_path, source + check, *flags, compiler="clang++-19", name="moved")


def test_a_base_with_only_an_array_of_empty_classes_lends_its_tail(tmp_path):
    source = """struct E {}; struct Row : E { alignas(32) E all[2]; }; struct T : Row { bool on; } t;
    static_assert(__builtin_offsetof(T, on) == 34);"""
    assert (
        report("why", build(tmp_path, source, "-c", compiler="g++"), "T")["steps"][-1]["bit_offset"]
        == 34 * 8
    )


def test_a_va_list_has_each_targets_size(tmp_path):
    source = "struct Call { char tag; __builtin_va_list arguments; } call;"
    abis = report("abi", build(tmp_path, source, "-c"), "Call")["abis"]
    assert len(abis) == 18
    for abi in abis:
        check = f'{source} _Static_assert(sizeof call == {abi["size"]}, "");'
        build(tmp_path, check, "-fsyntax-only", *clang_target(abi["abi"]), compiler="clang-19")


def test_system_typedefs_move_by_name_or_are_declined(tmp_path):
    def sizes(source, name, *flags, compiler="gcc"):
        file = build(tmp_path, source, "-c", *flags, compiler=compiler)
        return {entry["abi"]: entry.get("size") for entry in report("abi", file, name)["abis"]}

    entry = FIXTURES / "types/time_bits.c"
    wide = sizes(
        entry, "entry", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64", compiler="i686-linux-gnu-gcc"
    )
    assert (wide["i386-linux-gnu"], wide["x86_64-linux-gnu"], wide["avr"]) == (32, 40, None)
    assert sizes(entry, "entry")["i386-linux-gnu"] == 20
    fast = sizes("#include <stdint.h>\nstruct F { int_fast16_t a; int_fast32_t b; } f;", "F")
    assert (fast["x86_64-linux-gnu"], fast["arm64-apple-macos"], fast["arm-none-eabi"]) == (
        16,
        8,
        None,
    )
