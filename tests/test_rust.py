"""Rust's types, against rustc's own answers."""

import json

import pytest
from random_rust import generate
from support import (
    FIXTURES,
    MAIN_DEBUGGERS,
    dumped_core,
    error,
    flat,
    gcore,
    layouts,
    member,
    padlens,
    report,
    run,
    set_bytes,
    walk,
)


def rustc(folder, source, name="program", *flags):
    (folder / f"{name}.rs").write_text(source)
    # A rustc of rustup's would look for its toolchain in the test's own HOME.
    run("/usr/bin/rustc", "-g", "-Awarnings", "--edition=2021", f"{name}.rs", *flags, cwd=folder)
    return folder / name


@pytest.fixture(scope="module")
def enums(tmp_path_factory):
    source = (FIXTURES / "types/enums.rs").read_text()
    return rustc(tmp_path_factory.mktemp("rust"), source, "enums")


@pytest.mark.parametrize("seed", [1, 2])
def test_random_values_use_the_bytes_that_rustc_uses(seed, tmp_path):
    source, statics = generate(seed, 80)
    program = rustc(tmp_path, source)
    names = [f"V{i}" for i in range(len(statics))]
    shown = report("show", program, "--core", gcore(program), "--all", *names)["types"]
    free = [{*set_bytes(v["padding_mask"]), *set_bytes(v["unused_mask"])} for v in shown]
    masks = "".join(" ".join(map(str, bytes_)) + "\n" for bytes_ in free)
    told = map(json.loads, run(program, input=masks).stdout.splitlines())
    for (name, variant, _), value, spare, truth in zip(statics, shown, free, told, strict=True):
        size, align, data, survives_scribbling = truth
        tags = {
            byte
            for node in walk(value)
            if node["kind"] == "tag"
            for byte in range(node["bit_offset"] // 8, (node["bit_offset"] + node["bit_size"]) // 8)
        }
        assert (value["size"], value["align"], value["unknown_bits"]) == (size, align, 0), name
        assert set(range(size)) - spare == {*data, *tags} and survives_scribbling, name
        active = [node["name"] for node in value["members"] if node["kind"] == "variant"]
        assert active == ([variant] if variant else []), name
    assert "unused" in padlens("show", program, *names).stdout

    scanned = {item["type"]: item for item in report("scan", program)["types"]}
    smaller = {
        name for name, item in scanned.items() if item["best_size"] not in (None, item["size"])
    }
    is_c = {f"program::{name}" for name, variant, how in statics if how and not variant}
    assert smaller & is_c and {name for name in smaller - is_c if "libc::" not in name} == set()
    assert not [name for name in scanned if name.startswith("program::") and "::K" in name]


def test_an_enum_has_padding_only_where_no_variant_has_data(enums):
    small = report("show", enums, "Small")
    assert (small["size"], small["align"], small["padding_mask"]) == (8, 4, "0000ffff00000000")
    assert [(node["name"], node["kind"]) for node in small["members"]] == [
        ("(tag)", "tag"),
        ("A", "variant"),
        ("B", "variant"),
    ]
    assert "a niche in Some" in padlens("show", enums, "Option<usize>", "Option<&str>").stdout


def test_scan_lists_an_enum_once_and_names_its_large_variant(enums):
    own = {t["type"]: t for t in report("scan", enums, "--name", "enums::*")["types"]}
    assert own["enums::Msg"]["large_variant"] == {"name": "Big", "bytes": 200, "next_bytes": 24}
    assert [name for name in own if "Msg" in name] == ["enums::Msg"]
    assert [name for name, t in own.items() if t["best_size"] < t["size"]] == ["enums::Ffi"]
    text = flat(padlens("scan", enums).stdout)
    assert "Big holds 200" in text and "alloc::" not in text


def test_only_repr_c_is_reordered_and_the_source_is_rust(enums, tmp_path):
    source = padlens("reorder", enums, "Ffi").stdout
    assert "size_of::<Ffi>() == 16" in source
    rustc(tmp_path, source + "fn main() {}")
    rustc(tmp_path, padlens("reorder", "--explicit", enums, "Ffi").stdout + "fn main() {}")
    assert "rustc chose" in flat(padlens("reorder", enums, "Plain").stdout)
    assert "enum with data" in error("reorder", enums, "Msg")
    assert "--target" in error("abi", enums, "Ffi")


def test_a_value_shows_its_active_variant_everywhere(enums, tmp_path):
    seen = [report("show", enums, "--core", dumped_core(tmp_path, enums), "*c")]
    seen += [layouts(name, enums, ["c"], stop="enums::stop")["c"] for name in MAIN_DEBUGGERS]
    for conn in seen:
        values = [member(conn, name)["value"] for name in ("name", "last", "m")]
        assert values == ['"hi"', "Some(7)", "Move {x: 5, y: 6}"]
        assert len(set_bytes(conn["unused_mask"])) == 192


def test_a_futures_state_and_an_unsized_tail_are_no_padding(tmp_path):
    source = """#[repr(C)] pub struct Tail { a: u8, b: u64, c: u8, r#type: u8, rest: [u32] }
    #[repr(C)] pub struct Pair(u8, u64, u8);
    pub fn take(_: &Tail, _: Pair, _: &str) {}
    async fn wait(a: u16, b: u8) -> u16 { a + b as u16 }
    pub fn size() -> usize { size_of_val(&wait(1, 2)) }"""
    path = rustc(tmp_path, source, "unit", "--crate-type=lib", "--emit=obj").with_suffix(".o")
    future = report("show", path, "unit::wait::*")["types"][0]
    assert (future["size"], future["padding_bits"]) == (4, 0)
    tail = report("reorder", path, "Tail")
    assert (tail["order"][-1], tail["best_size"]) == ("rest", 16)
    assert "rest: [u32]" in tail["source"]
    rustc(tmp_path, tail["source"] + report("reorder", path, "Pair")["source"] + "fn main() {}")
    assert report("show", path, "&str")["size"] == 16
