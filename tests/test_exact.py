"""Layouts against the compilers' own answers."""

import json

import pytest
from random_records import abi_mismatches, mask_mismatches
from support import FIXTURES, LIBSTDCXX, PYTHON_DBG, report, run, walk

CASES = json.loads((FIXTURES / "layout/expected.json").read_text())


def compile_case(case, folder, *flags):
    run(
        *case["build"],
        *flags,
        "-w",
        "-c",
        FIXTURES / "layout" / case["file"],
        "-o",
        "case.o",
        cwd=folder,
    )
    return folder / "case.o"


def offsets_in(layout, path):
    nodes = [layout]
    for name in path.split("."):
        nodes = [found for node in nodes for found in walk(node) if found["name"] == name]
    return [node["bit_offset"] for node in nodes]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']} {case['build'][0]}")
def test_cases_from_bug_reports(case, tmp_path):
    layout = report("show", compile_case(case, tmp_path), case["type"])
    assert [layout[key] for key in ("size", "align", "padding_mask")] == [
        case[key] for key in ("size", "align", "padding_mask")
    ]
    for path, offset in case["offsets"].items():
        assert offset in offsets_in(layout, path), path


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *((compiler, "") for compiler in ("gcc", "clang-19", "g++", "clang++-19")),
        ("gcc", "-fshort-enums -gz=zlib -gdwarf-4"),
        ("g++", "-fdebug-types-section -gsplit-dwarf"),
        ("clang++-19", "-gsimple-template-names -fdebug-types-section -gsplit-dwarf -gdwarf-4"),
    ],
)
def test_random_records_have_the_compilers_padding(compiler, flags, tmp_path):
    count, mismatches = mask_mismatches(tmp_path, 1, 200, compiler, flags.split())
    assert count > 100 and mismatches == []


@pytest.mark.parametrize("cxx", [False, True])
def test_random_records_move_to_each_target_as_clang_lays_them_out(cxx, tmp_path):
    count, mismatches = abi_mismatches(tmp_path, 1, 150, cxx)
    assert count >= 150 and mismatches == []


@pytest.mark.parametrize("path", [PYTHON_DBG, LIBSTDCXX])
def test_every_bit_of_a_real_record_is_accounted_for_once(path):
    records = report("show", path, "*", "--depth", "1")["types"]
    assert len(records) > 500
    for record in (record for record in records if "padding_mask" in record):
        padding, unknown = (int(record[key] or "0", 16) for key in ("padding_mask", "unknown_mask"))
        assert padding & unknown == 0, record["type"]
        assert padding.bit_count() == record["padding_bits"], record["type"]
        assert unknown.bit_count() == record["unknown_bits"], record["type"]
