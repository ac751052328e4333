"""False sharing: what is found, and whether the advice mends it at the cost that it names."""

import random
import re

import pytest
from support import FIXTURES, build, error, flat, padlens, report

CASES = FIXTURES / "changes/false_sharing.cpp"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sharing"), CASES, "-O2")


def findings(program):
    scan = report("scan", program, "--false-sharing")
    return {
        item.get("type", item.get("name")): item["false_sharing"]
        for item in scan["types"] + scan["globals"]
    }


def test_each_numbered_case_is_found_with_its_members(cases):
    pairs = {
        name: [pair["members"] for pair in found["pairs"]]
        for name, found in findings(cases).items()
    }
    assert pairs["Stats"] == [["per[0].hits", "per[1].hits"]]
    assert pairs["PerThread"] == [["g_per[0].hits", "g_per[1].hits"]]
    assert pairs["Spsc"] == pairs["Ring"] == [["head", "tail"]]
    assert (pairs["ReadMostly"], pairs["Straddle"]) == ([["refs", "name"]], [["a", "b"]])
    assert any(sorted(pair) == ["g_a", "g_b"] for listed in pairs.values() for pair in listed)
    assert "alignas(64) on PerThread parts them, for 448 bytes" in flat(
        padlens("scan", cases, "--false-sharing").stdout
    )


def test_show_agrees_with_scan(cases):
    for name, found in findings(cases).items():
        if name[0].isupper() and name != "PerThread":
            assert report("show", cases, name)["false_sharing"] == found
            assert "a cache line" in padlens("show", cases, name).stdout.split("\n\n")[1]


def test_the_budget(cases, tmp_path):
    mended = build(tmp_path, CASES, "-O2", "-DAL=alignas(64)")
    for name in ("PerThread", "Stats", "g_per", "q"):
        padlens("scan", cases, "--no-false-sharing", name, status=1)
    padlens("scan", mended, "--no-false-sharing", "PerThread", "--no-false-sharing", "Stats")
    assert "matches no type" in error("scan", mended, "--no-false-sharing", "Gone")


def test_what_is_no_false_sharing_and_what_hides_in_a_vector(tmp_path):
    source = """#include <atomic>
    #include <mutex>
    #include <vector>
    struct Guarded { std::mutex lock; long guarded; } *guarded;
    union Either { std::atomic<int> small; std::atomic<long> large; } *either;
    struct Apart { std::atomic<long> a; char buffer[63]; std::atomic<long> b; } *apart;
    struct Slot { std::atomic<long> hits; };
    struct Pool { std::vector<Slot> slots; } pool;"""
    assert set(findings(build(tmp_path, source, "-c", compiler="g++"))) == {"Pool", "Slot"}


def test_the_advice_mends_random_records_at_its_price(tmp_path):
    rng = random.Random(1)
    kinds = [
        "_Atomic int {}",
        "_Atomic long {}",
        "volatile short {}",
        "long {}",
        "char {}[50]",
        "char {}",
    ]
    source = "".join(
        f"struct R{n} {{ {''.join(rng.choice(kinds).format(f'r{n}_{i}') + '; ' for i in range(rng.randint(2, 7)))}}} *p{n};\n"
        for n in range(200)
    )
    before = report("scan", build(tmp_path, source, "-c"), "--false-sharing")["types"]
    assert len(before) > 100
    for name in (name for item in before for name in item["false_sharing"]["fixes"][0]["on"]):
        source = re.sub(rf"\b{name}\b(\[50\])?", r"\g<0> __attribute__((aligned(64)))", source)
    mended = build(tmp_path, source, "-c")
    sizes = {item["type"]: item["size"] for item in report("scan", mended)["types"]}
    for item in before:
        assert sizes[item["type"]] == item["size"] + item["false_sharing"]["fixes"][0]["cost"]
    assert findings(mended) == {}


def test_reorder_says_when_it_brings_two_atomics_together(tmp_path):
    source = "struct R { _Atomic int head; long buffer[16]; _Atomic int tail; } r;"
    assert (
        "head and tail share"
        in report("reorder", build(tmp_path, source, "-c"), "R")["cautions"][0]
    )
