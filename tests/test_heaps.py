"""`census` explains every block of a heap: allocators, types, hints, savings and saved censuses."""

import json
import random
import re
import struct
from pathlib import Path

import pytest
from support import (
    DEPS,
    FIXTURES,
    MACHINE,
    MAIN_DEBUGGERS,
    build,
    case_in_file,
    debug,
    error,
    flat,
    gcore,
    on_x86_64,
    padlens,
    parse,
    report,
    run,
    unpacked_llvm,
)

HEAPS = FIXTURES / "heaps"
CASES = json.loads((HEAPS / "cases.json").read_text())
I386 = "/usr/i686-linux-gnu/lib"
OLD_GLIBC = DEPS / "sysroot_linux-64-2.28/x86_64-conda-linux-gnu/sysroot"
NEW_GLIBC = DEPS / "glibc-newest/usr/lib/x86_64-linux-gnu"


def census_of(program, *options, core=None):
    census = report("census", program, "--core", core or gcore(program), *options)
    assert sum(row["bytes"] for row in census["heap"]) == (census["heap_bytes"] or 0)
    return census


def counts_of(census):
    return {row["type"]: row["count"] for row in census["types"]}


def total(census, key, **wanted):
    return sum(row[key] for row in census["heap"] if wanted.items() <= row.items())


@pytest.mark.parametrize(
    "case", [case_in_file(case) for case in CASES], ids=lambda case: case["build"][-30:]
)
def test_the_small_cases(case, tmp_path):
    run("sh", "-c", f"cp {HEAPS}/*.c* . && {case['build']}", cwd=tmp_path)
    census = census_of(tmp_path / "a.out")
    assert case["counts"].items() <= counts_of(census).items() and not census["problems"]


@pytest.mark.x86_64
def test_the_containers_of_the_newest_libcxx(tmp_path):
    headers = unpacked_llvm(22) / "include/c++/v1"
    flags = ["-stdlib=libc++", "-nostdinc++", f"-isystem{headers}", "-fstandalone-debug"]
    flags += [f"-L{unpacked_llvm(22)}/lib", "-static-libstdc++", "-l:libc++abi.a"]
    census = census_of(build(tmp_path, HEAPS / "containers.cpp", *flags, compiler="clang++-22"))
    assert CASES[5]["counts"].items() <= counts_of(census).items()
    assert {row["held_by"] for row in census["heap"] if not row["type"]} == {
        "malloc's cache for a thread"
    }


def with_loader(folder, name):
    return [f"-Wl,--dynamic-linker={folder}/{name},-rpath,{folder}"]


def with_jemalloc(version):
    folder = DEPS / f"libjemalloc-{version}/lib"
    return [folder / "libjemalloc.so.2", f"-Wl,-rpath,{folder}"]


@pytest.mark.parametrize(
    ("allocator", "compiler", "flags", "tunables"),
    [
        ("glibc", "gcc", [], ""),
        ("glibc", "gcc", [], "glibc.malloc.hugetlb=2"),
        ("glibc", "gcc", ["-static"], ""),
        on_x86_64("glibc", "i686-linux-gnu-gcc", ["-static"], ""),
        on_x86_64("glibc", "i686-linux-gnu-gcc", with_loader(I386, "ld-linux.so.2"), ""),
        on_x86_64("glibc", "gcc", with_loader(NEW_GLIBC, "ld-linux-x86-64.so.2"), ""),
        on_x86_64(
            "glibc",
            "gcc",
            [f"--sysroot={OLD_GLIBC}", *with_loader(OLD_GLIBC / "lib64", "ld-2.28.so")],
            "",
        ),
        on_x86_64("jemalloc", "gcc", with_jemalloc("5.2.1"), ""),
        on_x86_64("jemalloc", "gcc", with_jemalloc("5.3.0"), ""),
    ],
    ids=["plain", "huge", "static", "i386-static", "i386", "newest", "2.28", "je5.2", "je5.3"],
)
def test_the_blocks_are_those_that_the_program_counts(
    allocator, compiler, flags, tunables, tmp_path
):
    program = build(tmp_path, HEAPS / "churn.c", "-pthread", *flags, compiler=compiler)
    steps = [f"set environment GLIBC_TUNABLES={tunables}", "b stop_here", "run", "gcore core"]
    said = run("gdb", "-batch", *(f"-ex={step}" for step in steps), program, cwd=tmp_path).stderr
    blocks, size = map(int, re.search(r"blocks (\d+) bytes (\d+)", said).groups())
    census = census_of(program, core=tmp_path / "core")
    assert (census["allocator"], census["problems"]) == (allocator, [])
    assert total(census, "blocks", held_by="Work.blocks", type=None) == blocks
    assert total(census, "bytes", held_by="Work.blocks") == size
    assert counts_of(census)["Kept"] == 75 and census["heap_bytes"] < size * 1.01


@pytest.mark.x86_64
def test_addresses_that_are_all_letters_are_no_text(tmp_path):
    source = """#include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    void *links, *words;
    void stop_here(void) {}
    int main(void) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
        *(char *)mmap((void *)0x41414000, 4096, PROT_READ | PROT_WRITE, flags, -1, 0) = 1;
        links = strcpy(calloc(1, 500), "AAAAAAAAAAAAAAAA");
        words = strcpy(calloc(1, 500), "BBBBBBBBBBBBBBBB");
        stop_here();
    }"""
    census = census_of(build(tmp_path, source, "-static", compiler="i686-linux-gnu-gcc"))
    forms = {row["held_by"]: row["form"] for row in census["heap"]}
    assert (forms["links"], forms["words"]) == ("unknown", "text")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("jemalloc", ["-Wl,--no-as-needed", "-l:libjemalloc.so.2"]),
        ("tcmalloc", ["-Wl,--no-as-needed", "-l:libtcmalloc_minimal.so.4"]),
        ("mimalloc", ["-Wl,--no-as-needed", "-lmimalloc"]),
    ],
)
def test_another_allocator_is_named_first_and_no_total_is_claimed(name, flags, tmp_path):
    program = build(
        tmp_path, HEAPS / "threads_i386.c", "-pthread", "-D_Static_assert(...)=", *flags
    )
    core = gcore(program)
    census = census_of(program, core=core)
    assert (census["allocator"], census["heap_bytes"], census["heap"]) == (name, None, [])
    (node,) = (row for row in census["types"] if row["type"] == "node")
    assert (node["count"], node["saving"]) == (3000, 3000 * 8)
    assert padlens("census", program, "--core", core).stdout.startswith(f"The allocator is {name}")


def test_a_heap_that_advice_has_cut_in_two(tmp_path):
    source = """#include <pthread.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    struct Link { struct Link *next; char text[1000]; } *head;
    void stop_here(void) {}
    void *work(void *unused) {
        for (int i = 0; i < 100; i++) { struct Link *link = calloc(1, sizeof *link); link->next = head; head = link; }
        return (void *)(long)madvise((void *)((long)head & -65536), 16384, MADV_DONTFORK);
    }
    int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); stop_here(); }"""
    census = census_of(build(tmp_path, source, "-pthread"))
    assert (counts_of(census)["Link"], census["problems"]) == (100, [])


def test_a_programs_own_malloc_is_named(tmp_path):
    source = """#include <stddef.h>
    char pool[1 << 20]; size_t used;
    void *malloc(size_t size) { return pool + (used += size + 15 & -16ul) - (size + 15 & -16ul); }
    void free(void *block) {}
    struct Item { struct Item *next; } *items;
    void stop_here(void) {}
    int main(void) { for (int i = 0; i < 9; i++) { struct Item *item = malloc(8); item->next = items; items = item; } stop_here(); }"""
    census = census_of(build(tmp_path, source))
    assert (census["allocator"], counts_of(census)["Item"]) == ("the malloc of source", 9)


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("idioms"), HEAPS / "idioms.c", "-D_GNU_SOURCE")
    return program, "--core", gcore(program)


def test_the_idioms_of_c(idioms):
    census = report("census", *idioms)
    found = {row["type"]: (row["count"], row["inferred"]) for row in census["types"]}
    proved = {"Cell": 400, "Path": 100, "Point": 295, "Sample": 600, "Marked": 100}
    assert {name: found[name] for name in proved} == {name: (n, 0) for name, n in proved.items()}
    for name in ("Timer", "Job", "Pair", "Real", "Leaf", "Branch"):
        assert found[name] == (100, 100), name
    assert (found["Account"][0], found["Hidden"][0]) == (100, 100)
    assert total(census, "blocks", held_by="Cell.value", form="text", evidence="inferred") == 100
    # Two types fit these alike, so they get neither.
    assert "Metres" not in found and "Feet" not in found
    assert total(census, "blocks", held_by="Cell.value", type=None, evidence="none") == 100
    # On AArch64 a register may still hold the last of them.
    unreachable = total(census, "blocks", held_by=None, type=None, reachable=False)
    assert unreachable in ((49, 50) if MACHINE == "aarch64" else (50,))


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_debugger_sees_the_same_heap(debugger, idioms):
    (said,) = debug(debugger, idioms[0], ["layout census --json --as Cell.value=Metres"])
    assert parse(said)["heap"] == report("census", *idioms, "--as", "Cell.value=Metres")["heap"]


@pytest.mark.parametrize(
    "hint", ["Cell.value=Metres", " struct Cell . value = struct Metres * ", "Cell::value=Metres"]
)
def test_a_hint_gives_its_type_to_the_blocks_that_can_have_it(hint, idioms):
    census = report("census", *idioms, "--as", hint)
    counts = counts_of(census)
    assert (counts["Metres"], counts["Timer"], counts["Account"]) == (100, 100, 100)
    assert total(census, "blocks", type="Metres", evidence="inferred") == 100


def test_a_hint_is_suggested_and_a_bad_one_is_refused(idioms):
    hint = report("census", *idioms)["suggested_hint"]
    assert hint["path"] == "Cell.value" and hint["type"] in ("Metres", "Feet")
    assert "--as 'Cell.value=" in flat(padlens("census", *idioms).stdout)
    assert "PATH=TYPE" in error("census", *idioms, "--as", "Cell.value")
    assert "no member 'valeu'" in error("census", *idioms, "--as", "Cell.valeu=Feet")
    assert "'Metres'" in error("census", *idioms, "--as", "Cell.value=Metrse")
    (problem,) = report("census", *idioms, "--as", "no_feet=Feet")["problems"]
    assert "changed nothing" in problem


def test_a_hint_neither_overrules_a_header_nor_loses_a_proof(idioms):
    plain = report("census", *idioms)
    for hint in ("Header.next=Real", "Marked.next=Leaf", "Lists.words=Timer"):
        assert report("census", *idioms, "--as", hint)["types"] == plain["types"], hint


def test_a_pool_is_not_its_first_object_and_garbage_is_no_object(tmp_path):
    source = """#include <stdlib.h>
    struct Item { struct Item *next; void *name; long key; } *items;
    struct Name { long length; char text[1]; } *names[40];
    struct Item *never_set = (struct Item *)&malloc;
    void stop_here(void) {}
    int main(void) { char *pool = 0;
      for (int i = 0; i < 400; i++, pool += 56) {
        if (i % 40 == 0) { pool = malloc(40 * 56); for (int at = 0; at < 40 * 56; at++) pool[at] = 0x77; }
        *(struct Item *)pool = (struct Item){items, pool + 32, i}; items = (struct Item *)pool;
        *(struct Name *)(pool + 32) = (struct Name){1, "n"}; }
      for (int i = 0; i < 40; i++) { names[i] = malloc(40); names[i]->length = i; __builtin_sprintf(names[i]->text, "name number %d", i); }
      pool = 0; stop_here(); }"""
    program = build(tmp_path, source)
    core = gcore(program)
    census = census_of(program, core=core)
    assert counts_of(census) == {"Item": 400, "Name": 40} and not total(
        census, "blocks", type="Item"
    )
    assert not any(saving["kind"] == "idle_members" for saving in census["savings"])
    assert counts_of(census_of(program, "--as", "Item.name=Name", core=core))["Name"] == 440


def test_a_pool_behind_a_void_pointer_gets_no_type(tmp_path):
    source = """#include <stdlib.h>
    #include <string.h>
    struct Item { void (*call)(void); char *name; long key; } *no_item; void *pools[20];
    void stop_here(void) {}
    int main(void) {
      for (int i = 0; i < 20; i++) { char *pool = pools[i] = calloc(1, 2048);
        *(struct Item *)pool = (struct Item){stop_here, strcpy(pool + 24, "a name"), i}; }
      stop_here(); }"""
    assert total(census_of(build(tmp_path, source)), "blocks", type=None, held_by="pools") == 20


def test_an_inferred_object_says_so(idioms):
    address = report("census", *idioms, "Timer")["instances"][0]
    shown = report("show", *idioms, hex(address))
    assert shown["type"] == "Timer" and "inferred" in shown["notes"][-1]


def test_the_report_leads_with_the_largest_rows(idioms):
    lines = padlens("census", *idioms).stdout.splitlines()
    assert lines[0].startswith("The heap has") and "(unreachable)" in lines[3]
    assert "Sample[]" in lines[4] and not any("anonymous" in line for line in lines)


def test_pointers_in_registers_are_roots(tmp_path):
    source = """#include <memory>
    #include <vector>
    struct Own { long a, b; }; struct Many { long a, b; };
    extern "C" __attribute__((noinline, optnone)) void stop_here() {}
    __attribute__((noinline, optnone)) void use(void *, void *, void *) {}
    int main(int count, char **) {
      auto own = std::make_unique<Own>(); std::vector<Many> many(count + 6);
      use(own.get(), many.data(), nullptr); stop_here(); use(own.get(), many.data(), &many.back()); }"""
    census = census_of(build(tmp_path, source, "-O2", compiler="clang++-19"))
    assert counts_of(census)["Own"] == 1 and census["unreachable_bytes"] == 0
    assert total(census, "blocks", held_by="libstdc++'s pool for exceptions") == 1


@pytest.mark.parametrize(
    ("macro", "kind", "name"),
    [
        ("REORDER", "reorder", "Loose"),
        ("IDLE", "idle_members", "Task"),
        ("CAPACITY", "spare_capacity", "long"),
        ("SIZE_CLASS", "size_class", "Near"),
    ],
)
def test_a_promised_saving_is_the_one_that_malloc_measures(macro, kind, name, tmp_path):
    before = build(tmp_path, HEAPS / "savings.cpp", name="before")
    after = build(tmp_path, HEAPS / "savings.cpp", f"-D{macro}", name="after")
    savings = census_of(before)["savings"]
    (saving,) = (entry for entry in savings if (entry["kind"], entry["type"]) == (kind, name))
    measured = int(run(before).stderr) - int(run(after).stderr)
    assert saving["bytes"] == pytest.approx(measured, rel=0.02)
    assert savings == sorted(savings, key=lambda entry: -entry["bytes"])
    if kind == "idle_members":
        assert [member["state"] for member in saving["members"]] == ["empty"] * 2 + [
            "zero",
            "constant",
        ]


def test_a_corrupt_heap_names_the_first_bad_block_and_the_rest_is_read(idioms, tmp_path):
    program, _, core = idioms
    address = report("census", *idioms, "Marked")["instances"][40]
    content = Path(core).read_bytes()
    chunk = struct.pack("<Q", 0x21) + bytes.fromhex(report("show", *idioms, hex(address))["bytes"])
    (tmp_path / "core").write_bytes(content.replace(chunk, b"A" * 8 + chunk[8:]))
    census = census_of(program, core=tmp_path / "core")
    assert f"{address:#x}" in census["problems"][0]
    assert census["heap_bytes"] == report("census", *idioms)["heap_bytes"] - 24
    assert counts_of(census)["Marked"] == 100


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_of_records_are_counted_exactly(seed, tmp_path):
    rng = random.Random(seed)
    lines, steps, counts = [], [], {}
    for n in range(12):
        members = [
            f"{rng.choice(['char', 'int', 'long', 'double'])} m{i};"
            for i in range(rng.randrange(9))
        ]
        members += [f"struct R{n} *next;", f"struct R{rng.randrange(12)} *other;"]
        rng.shuffle(members)
        lines.append(f"struct R{n} {{ {' '.join(members)} }} *list{n}, *row{n}; int length{n};")
        single, in_row = rng.randrange(1, 300), rng.choice([0, 200, 1000, 30000])
        counts[f"R{n}"] = single + in_row
        steps.append(
            f"for (int i = 0; i < {single}; i++) {{ struct R{n} *r = calloc(1, sizeof *r);"
            f" free(malloc(rand() % 200)); r->next = list{n}; list{n} = r; }}"
        )
        if in_row:
            steps.append(f"row{n} = calloc(length{n} = {in_row}, sizeof *row{n});")
    source = "#include <stdlib.h>\nvoid stop_here(void) {}\n" + "\n".join(lines)
    census = census_of(
        build(tmp_path, f"{source} int main(void) {{ {' '.join(steps)} stop_here(); }}")
    )
    assert counts_of(census) == counts


def test_a_file_with_no_process_counts_its_ram(tmp_path):
    flags = [
        "--target=thumbv7em-none-eabi",
        "-Os",
        "-ffreestanding",
        "-nostdlib",
        "-fuse-ld=lld-19",
    ]
    program = build(tmp_path, FIXTURES / "programs/firmware.c", *flags, compiler="clang-19")
    census = report("census", program)
    assert (census["allocator"], census["heap_bytes"]) == (None, None)
    assert (census["globals"][0]["name"], census["globals"][0]["bytes"]) == ("ring", 1024 * 12)
    assert (census["savings"][0]["type"], census["savings"][0]["bytes"]) == ("sample_t", 4096)
    assert "rare_t" not in counts_of(census)
    assert "needs a process" in error("census", program, "--dirty")


def test_diff_shows_what_grew(tmp_path):
    source = """#include <stdlib.h>
    struct Item { struct Item *next; char *name; } *items; struct Same { long a; } *same;
    void stop_here(void) {}
    int main(int count, char **words) { same = malloc(8);
      for (int i = atoi(words[1]); i > 0; i--) { struct Item *item = malloc(16); *item = (struct Item){items, malloc(100)}; items = item; }
      stop_here(); }"""
    program = build(tmp_path, source)
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    for path, count in ((old, 10), (new, 30)):
        padlens(
            "census", program, "--core", gcore(program, arguments=count), "--json", "--output", path
        )
    grown = report("diff", old, new, status=1)
    assert grown["new_heap_bytes"] - grown["old_heap_bytes"] == 20 * (24 + 104)
    assert [(row["type"], row["held_by"], row["new_blocks"]) for row in grown["heap"]] == [
        ("char", "Item.name", 30),
        ("Item", None, 30),
    ]
    assert "+2.08 kB" in padlens("diff", old, new, "--growth", status=1).stdout
    padlens("diff", new, old, "--growth")
    old.write_bytes(b"\xef\xbb\xbf" + new.read_bytes().replace(b"\n", b"\r\n"))
    assert "Nothing grew" in padlens("diff", old, new).stdout
    assert "not a saved census" in error("diff", program, new)
    old.write_text(new.read_text().replace('"blocks": 30', '"blocks": -1'))
    assert "whole number" in error("diff", old, new)


def test_a_census_of_format_1_opens():
    saved = HEAPS / "census-format-1.json"
    assert (
        report("diff", saved, saved)["old_heap_bytes"]
        == json.loads(saved.read_text())["heap_bytes"]
    )
