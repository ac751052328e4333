"""Seeded random C records and C++ hierarchies, and the compilers' answers for them.

Run it for a long check:  python3 tests/random_records.py COUNT [SEED]
"""

import random
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support import build, clang_for, clang_target, report, run

INTEGERS = {"char": 8, "unsigned char": 8, "short": 16, "int": 32, "unsigned": 32, "long long": 64}
SCALARS = [*INTEGERS, "long", "float", "double", "long double", "void *", "_Bool"]
SCALARS += ["enum Few", "enum Many"]
ENUMS = "enum Few { kFew = 200 }; enum Many { kNone = -1, kMany = 200 };\n"
BATCH = 250


@dataclass
class Record:
    name: str
    keyword: str = "struct"
    fields: list = field(default_factory=list)  # Name, type, count, width.
    bases: list = field(default_factory=list)
    source: str = ""
    weight: int = 1


def _add_fields(rng, record, earlier, traceable, cxx):
    lines = []
    small = [other for other in earlier if other.weight < 25]
    for index in range(rng.choice([0, 0, 1, 1, 2, 3] if cxx else [1, 2, 3, 4, 5, 6, 8])):
        name, roll = f"{record.name}_{index}", rng.random()
        if roll < 0.25:
            kind = rng.choice(list(INTEGERS))
            # An int has only 16 bits on some of the targets that traceable records are moved to.
            width = rng.randint(1, 16 if traceable and INTEGERS[kind] == 32 else INTEGERS[kind])
            if not traceable and rng.random() < 0.2:
                lines.append(f"{kind} : {rng.choice([0, width])};")
            lines.append(f"{kind} {name} : {width};")
            record.fields.append((name, kind, 0, width))
            continue
        inner = rng.choice(small) if small and roll > 0.8 else None
        kind = inner or rng.choice(SCALARS).replace("_Bool", "bool" if cxx else "_Bool")
        count = rng.choice([0, 0, 0, 0, 1, 2, 3])
        text = f"{f'{inner.keyword} {inner.name}' if inner else kind} {name}{f'[{count}]' if count else ''}"
        if rng.random() < 0.05:
            text += f" __attribute__((aligned({rng.choice([16, 32])})))"
        if cxx and inner and not count and not traceable and rng.random() < 0.4:
            text = "[[no_unique_address]] " + text
        lines.append(text + ";")
        record.fields.append((name, kind, count, 0))
        record.weight += inner.weight * max(count, 1) if inner else 1
    return lines


def generate(seed, count, *, cxx=False, traceable=False, virtual_bases=True):
    """With `traceable`, nothing is used that may leave no trace in the layout or the debug info."""
    rng = random.Random(seed)
    records = []
    for index in range(count):
        record = Record(f"R{index}", "union" if not cxx and rng.random() < 0.15 else "struct")
        earlier = records[-12:]
        lines = _add_fields(rng, record, earlier, traceable, cxx)
        for base in (
            rng.sample(earlier, min(len(earlier), rng.choice([0, 1, 1, 2, 3]))) if cxx else []
        ):
            if record.weight + base.weight < 30:
                record.bases.append((base, virtual_bases and rng.random() < 0.3))
                record.weight += base.weight
        if cxx and rng.random() < 0.25:
            lines.append(f"virtual void f{index}() {{}}")
        if cxx and rng.random() < 0.25:
            lines.append(f"{record.name}() {{}}")
        bases = ", ".join(
            ("virtual " if virtual else "") + base.name for base, virtual in record.bases
        )
        attribute = (
            ""
            if traceable or cxx
            else rng.choice([""] * 8 + ["__attribute__((packed))", "__attribute__((ms_struct))"])
        )
        record.source = f"{record.keyword} {attribute} {record.name} {': ' + bases if bases else ''} {{ {' '.join(lines)} }};"
        # clang 19 gives wild offsets to what follows a `: 0` in a packed ms_struct.
        is_miscompiled = "ms_struct" in attribute and ": 0;" in record.source
        if not traceable and rng.random() < 0.12 and not is_miscompiled:
            record.source = (
                f"#pragma pack(push, {rng.choice([1, 2, 4])})\n{record.source}\n#pragma pack(pop)"
            )
        records.append(record)
    return records


def definitions(records):
    return ENUMS + (
        "\n".join(
            f"{record.source}\n{record.keyword} {record.name} v{record.name};" for record in records
        )
        + "\n"
    )


def _setter(record, cxx):
    """Sets every leaf to all ones. A class is reached through a C cast, as a base may be ambiguous."""
    lines = []
    for name, kind, count, width in record.fields:
        for place in [f"p->{name}[{i}]" for i in range(count)] or [f"p->{name}"]:
            if width:
                lines.append(f"{place} = -1;")
            elif isinstance(kind, Record):
                lines.append(f"set{kind.name}(&{place});")
            else:
                lines.append(
                    f"memset((void *)&{place}, 255, {10 if kind == 'long double' else f'sizeof {place}'});"
                )
    lines += [f"set{base.name}(({base.name} *)p);" for base, _ in record.bases]
    if cxx:
        lines.append(
            f"if (__is_polymorphic({record.name}) || {int(_has_virtual_base(record))}) pointers[count++] = p;"
        )
    return (
        f"static void set{record.name}({record.keyword} {record.name} *p) {{ {' '.join(lines)} }}"
    )


def _has_virtual_base(record):
    return any(virtual or _has_virtual_base(base) for base, virtual in record.bases)


def _subobjects(record, path=()):
    for base, virtual in record.bases:
        here = (base.name,) if virtual else (*path, base.name)
        yield base.name, here if virtual else ("", *here)
        yield from _subobjects(base, here)


def is_unambiguous(record):
    places = {}
    for name, place in _subobjects(record, ("",)):
        places.setdefault(name, set()).add(place)
    direct = all(len(places[base.name]) == 1 for base, _ in record.bases)
    inner = [base for base, _ in record.bases] + [
        kind for _, kind, _, _ in record.fields if isinstance(kind, Record)
    ]
    return direct and all(map(is_unambiguous, inner))


def mask_mismatches(folder, seed, count, compiler, flags=()):
    """Holds padlens against a program that prints which bits no leaf covers."""
    cxx = "++" in compiler
    records = [record for record in generate(seed, count, cxx=cxx) if is_unambiguous(record)]
    checks = [
        f'count = 0; set{r.name}(&v{r.name}); print("{r.name}", &v{r.name}, sizeof v{r.name});'
        for r in records
    ]
    source = f"""#include <stdio.h>
#include <string.h>
static void *pointers[100000];
static int count;
{definitions(records)}
{chr(10).join(_setter(record, cxx) for record in records)}
static void print(const char *name, void *object, size_t size) {{
    while (count > 0) memset(pointers[--count], 255, sizeof(void *));
    printf("%s ", name);
    for (size_t i = 0; i < size; i++) printf("%02x", 255 ^ ((unsigned char *)object)[i]);
    puts("");
}}
int main(void) {{ {" ".join(checks)} }}
"""
    program = build(folder, source, "-fno-builtin", *flags, compiler=compiler)
    expected = dict(line.split(" ") for line in run(program).stdout.splitlines())
    found = {item["type"]: item for item in report("show", program, "R*", "--depth", "1")["types"]}
    return len(records), [
        f"{compiler} seed {seed}: {record.source}\n  expected {expected[record.name]}\n  found    {found[record.name]['padding_mask']}"
        for record in records
        if found[record.name]["padding_mask"] != expected[record.name]
        or found[record.name]["padding_bits"] != int(expected[record.name] or "0", 16).bit_count()
    ]


def clang_layouts(path, target):
    """Each record's size, alignment and the bit offsets of its own fields, by clang."""
    dump = run(
        clang_for(target),
        *clang_target(target),
        "-ffreestanding",
        "-w",
        "-S",
        "-emit-llvm",
        "-o",
        "/dev/null",
        "-Xclang",
        "-fdump-record-layouts",
        path,
    ).stdout
    layouts = {}
    for block in dump.split("*** Dumping ")[1:]:
        head = re.match(r"AST Record Layout\n\s+0 \| (?:struct|union) (\w+)", block)
        if head:
            size, align = re.search(r"\[sizeof=(\d+),(?: dsize=\d+,)? align=(\d+)", block).groups()
            fields = re.findall(
                r"^\s*(\d+)(?::(\d+)-\d+)? \|   \S.* (R\d+_\d+)(?: \(empty\))?$",
                block,
                re.MULTILINE,
            )
            layouts[head[1]] = (
                int(size),
                int(align),
                {name: int(byte) * 8 + int(bit or 0) for byte, bit, name in fields},
            )
    return layouts


def abi_mismatches(folder, seed, count, cxx):
    """Moves records from x86-64 to each target, and holds them against clang's layout there."""
    checked, mismatches = {}, []
    for virtual_bases in (True, False) if cxx else (False,):
        records = generate(seed, count, cxx=cxx, traceable=True, virtual_bases=virtual_bases)
        program = build(folder, definitions(records), "-c", compiler="g++" if cxx else "gcc")
        moved = {item["type"]: item["abis"] for item in report("abi", program, "R*")["types"]}
        for index, target in enumerate(entry["abi"] for entry in moved["R0"]):
            if cxx and virtual_bases == target.endswith("msvc"):
                continue
            expected = clang_layouts(program.with_suffix(".cpp" if cxx else ".c"), target)
            for record in records:
                entry = moved[record.name][index]
                own = {name for name, *_ in record.fields}
                offsets = {
                    item["name"]: item["bit_offset"]
                    for item in entry.get("members", [])
                    if item["name"] in own
                }
                checked[target] = checked.get(target, 0) + 1
                if (entry.get("size"), entry.get("align"), offsets) != expected[record.name]:
                    mismatches.append(
                        f"{target} seed {seed}: {record.source}\n  expected {expected[record.name]}\n  found {entry}"
                    )
    return min(checked.values()), mismatches


def main(count, seed=1):
    masks = moves = failures = 0
    with tempfile.TemporaryDirectory() as folder:
        while masks < count or moves < count // 10:
            seed += 1
            if masks < count:
                done, wrong = mask_mismatches(
                    Path(folder), seed, BATCH, ["gcc", "clang-19", "g++", "clang++-19"][seed % 4]
                )
                masks += done
            else:
                done, wrong = abi_mismatches(Path(folder), seed, BATCH, seed % 2 == 1)
                moves += done
            failures += len(wrong)
            print(*wrong[:2], sep="\n", end="\n" if wrong else "", flush=True)
    print(f"{masks} masks, {moves} records moved to each target, {failures} mismatches")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
