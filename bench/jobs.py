"""Each verb through each interface, beside its peers."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import inputs
import padlens
from inputs import PROGRAMS, PYTHON
from measure import PADLENS, ROOT, Cost, Word, inside, shell

DEBUGGERS = ("LLDB", "GDB")
INTERFACES = ("shell", "Python", *DEBUGGERS)
STOP = ("b stop_here", "run")
UNLIMITED = ("set max-value-size unlimited", "set print elements unlimited")
DRGN = """import drgn, sys
program = drgn.Program()
try:
    program.load_debug_info([sys.argv[1]])
except drgn.MissingDebugInfoError:
    pass
print(program.type(sys.argv[2]))"""
DRGN_CORE = """import drgn, sys
program = drgn.Program()
program.set_core_dump(sys.argv[2])
try:
    program.load_debug_info([sys.argv[1]])
except drgn.MissingDebugInfoError:
    pass
"""


@dataclass
class Job:
    verb: str
    input: str
    ours: dict[str, Cost]
    """By interface."""
    peers: dict[str, Cost] = field(default_factory=dict)
    own_commands: dict[str, tuple[str, Cost]] = field(default_factory=dict)
    """What a debugger has for this job. Inside that debugger, it is the peer."""
    floors: dict[str, Cost] = field(default_factory=dict)

    def peer_of(self, interface: str) -> tuple[str, Cost] | None:
        fastest = min(self.peers.items(), key=lambda peer: peer[1], default=None)
        return self.own_commands.get(interface, fastest)


# Whether a job, named by its verb and its input, is to be run.
Wanted = Callable[[str, str], bool]


def _python(code: str, *words: Word) -> Cost:
    return shell("/usr/bin/python3", "-c", code, *words)


def _pahole(*words: Word) -> Cost:
    return min(shell("pahole", "-F", "dwarf", threads, *words) for threads in ("-j1", "-j2"))


def _outside(verb: str, *words: Word) -> dict[str, Cost]:
    code = "import padlens, sys; padlens.run(*sys.argv[1:]).json"
    return {"shell": shell(PADLENS, verb, *words), "Python": _python(code, verb, *words)}


def _in_debuggers(path: Path, line: str, *before: str, core: Path | None = None) -> dict[str, Cost]:
    return {name: inside(name, path, f"layout {line}", *before, core=core) for name in DEBUGGERS}


def _type_commands(path: Path, name: str, first: str = "") -> dict[str, tuple[str, Cost]]:
    def cost(debugger: str, command: str) -> tuple[str, Cost]:
        before = [f"{command} {first}"] if first else []
        return f"`{command}`", inside(debugger, path, f"{command} {name}", *before)

    return {"LLDB": cost("LLDB", "type lookup"), "GDB": cost("GDB", "ptype /o")}


def _clang_on_targets(made: Path) -> Cost:
    targets = " ".join(
        abi["abi"].removesuffix("-gcc") for abi in padlens.run("abi", made, "Wide").json["abis"]
    )
    dump = f"-fsyntax-only -Xclang -fdump-record-layouts-complete {made}.c"
    return shell("sh", "-ec", f"for target in {targets}; do clang-19 -target $target {dump}; done")


def starting(wanted: Wanted) -> Iterator[Job]:
    if not wanted("starting", ""):
        return
    home = ROOT / "build/lib/padlens"
    loads = {
        "LLDB": f"plugin load {home}/libpadlens.so",
        "GDB": f"source {home}/python/padlens/gdbinit.py",
    }
    ours = {"shell": shell(PADLENS, "--version"), "Python": _python("import padlens")}
    ours |= {name: inside(name, "/bin/true", line, plain=True) for name, line in loads.items()}
    floors = {
        "`true`": shell("true"),
        "Python": _python(""),
        "LLDB": shell("lldb-19", "--batch", "-o", "version"),
        "GDB": shell("gdb", "-batch"),
    }
    yield Job("starting", "", ours, floors=floors)
    yield Job("`doctor`", "", _outside("doctor") | _in_debuggers(Path("/bin/true"), "doctor"))


def types(wanted: Wanted) -> Iterator[Job]:
    for label, path, name in (
        ("GraphicsMagick", inputs.graphicsmagick(), "struct _Image"),
        ("ns-2", inputs.ns2(), "struct hdr_cmn"),
        ("python3.11d", PYTHON, "struct _ts"),
        ("vmlinux, an early type", inputs.vmlinux(), "struct task_struct"),
        ("vmlinux, a late type", inputs.vmlinux(), "struct xfrm_policy_walk_entry"),
        ("1,000 members", inputs.wide(1000), "struct Wide"),
        ("10,000 members", inputs.wide(10_000), "struct Wide"),
    ):
        verbs = [verb for verb in ("show", "why", "reorder", "abi") if wanted(f"`{verb}`", label)]
        if not verbs:
            continue
        tag = name.split()[1]
        printers = {"`pahole -C`": _pahole("-C", tag, path), "drgn": _python(DRGN, path, name)}
        own = _type_commands(path, name)
        reading = shell("head", "-c", str(inputs.debug_info_size(path)), path)
        has_source = path.with_suffix(".c").exists()
        peers = {
            "show": printers,
            "why": printers,
            "reorder": {"`pahole -R`": _pahole("-R", "-C", tag, path)},
            "abi": {"clang for each": _clang_on_targets(path)} if has_source else {},
        }
        for verb in verbs:
            others = peers[verb]
            ours = _outside(verb, path, name) | _in_debuggers(path, f"{verb} {name}")
            floors = {"reading the units": reading} if verb == "show" else {}
            yield Job(f"`{verb}`", label, ours, others, own if others is printers else {}, floors)


def second_types(wanted: Wanted) -> Iterator[Job]:
    for path, first, name in (
        (PYTHON, "struct _ts", "struct PyMemberDef"),
        (inputs.vmlinux(), "struct task_struct", "struct timer_list"),
    ):
        if not wanted("a second `show`", path.name):
            continue
        ours = _in_debuggers(path, name, f"layout {first}")
        yield Job("a second `show`", path.name, ours, {}, _type_commands(path, name, first))
    start = time.perf_counter()
    records = list(padlens.open(inputs.vmlinux()))
    middle = time.perf_counter()
    sum(record.best_size or 0 for record in records)
    sizing, reading = Cost(time.perf_counter() - middle, 0), Cost(middle - start, 0)
    yield Job("each `best_size`", "vmlinux", {"Python": sizing}, floors={"the types": reading})


def btf(_wanted: Wanted) -> Iterator[Job]:
    path = inputs.kernel_btf()
    one = {"`pahole -F btf -C`": shell("pahole", "-F", "btf", "-C", "sk_buff", path)}
    yield Job("`show`", "the kernel's BTF", _outside("show", path, "sk_buff"), one)
    every = {"`pahole -F btf`": shell("pahole", "-F", "btf", path)}
    every["`pahole -F btf --sizes`"] = shell("pahole", "-F", "btf", "--sizes", path)
    ours = {"shell": shell(PADLENS, "scan", path)}
    yield Job("`scan`", "the kernel's BTF", ours, every)


def values(wanted: Wanted) -> Iterator[Job]:
    for count in (10_000, 100_000):
        path, label = inputs.leaves(count), f"{count:,} leaves"
        if not wanted("`show --all` of values", label):
            continue
        core = inputs.core_of(path)
        printing = [word for line in (*UNLIMITED, "print tree") for word in ("-ex", line)]
        peers = {"`gdb -batch`": shell("gdb", "-batch", *printing, path, core)}
        own, before = {}, {}
        for name, command in (("LLDB", "frame variable -A"), ("GDB", "print")):
            # Each side has looked at a variable before, so that neither pays for starting up.
            warm = ("layout twin.p0.m0", f"{command} twin.p0.m0")
            before[name] = (*(UNLIMITED if name == "GDB" else ()), *STOP, *warm)
            own[name] = f"`{command}`", inside(name, path, f"{command} tree", *before[name])
        for verb, operands in (("show --all", "tree"), ("diff", "tree twin")):
            words: tuple[Word, ...] = (*verb.split(), path, "--core", core, *operands.split())
            ours = {"shell": shell(PADLENS, *words)}
            for name in DEBUGGERS:
                ours[name] = inside(name, path, f"layout {verb} {operands}", *before[name])
            yield Job(f"`{verb}` of values", label, ours, peers, own)
    array = inputs.compiled(PROGRAMS / "array.c", "-O1", "-mcmodel=medium")
    core = inputs.core_of(array)
    ours = {"shell": shell(PADLENS, "show", array, "--core", core, "samples")}
    ours |= _in_debuggers(array, "samples", *STOP)
    yield Job("`show` of a value", "1 GiB array", ours, floors={"`cat`": shell("cat", core)})


def cores(_wanted: Wanted) -> Iterator[Job]:
    core = inputs.core_of(PYTHON, "-c", "pass", stop="PyEval_EvalCode")
    opening = "import padlens, sys; program = padlens.open(sys.argv[1], core=sys.argv[2]); "
    for label, expression, in_drgn in (
        ("a global", "PyLong_Type", "program['PyLong_Type']"),
        ("a local", "co", "program.stack_trace(next(program.threads()).tid)[0]['co'][0]"),
    ):
        ours = {
            "shell": shell(PADLENS, "show", PYTHON, "--core", core, expression),
            "Python": _python(f"{opening}print(program.value('{expression}'))", PYTHON, core),
        }
        peers = {"drgn": _python(f"{DRGN_CORE}print({in_drgn})", PYTHON, core)}
        yield Job("`show` from a core", f"python3.11d, {label}", ours, peers)
    # In a core from gcore, drgn 0.0.22 cannot find a program that is position-independent.
    program = inputs.compiled(PROGRAMS / "heap.c", "-O1", "-no-pie")
    core = inputs.core_of(program, "800000")
    reading = "assert len([item['flags'].value for item in program.instances('Item')]) == 400000"
    following = """for item in program['lists']:
    while item: item.flags.value_(); item = item.next.read_()"""
    peers = {"drgn": _python(DRGN_CORE + following, program, core)}
    ours = {"Python": _python(opening + reading, program, core)}
    yield Job("a member of each instance", "400,000 instances", ours, peers)


def scan(wanted: Wanted) -> Iterator[Job]:
    real = {
        "GraphicsMagick": inputs.graphicsmagick(),
        "ns-2": inputs.ns2(),
        "python3.11d": PYTHON,
        "vmlinux": inputs.vmlinux(),
        "libjvm": inputs.jvm(),
        "Ceph": inputs.ceph(),
    }
    made = {f"{count:,} records": count for count in (10_000, 100_000)}
    for label, path in (real | {key: inputs.records(count) for key, count in made.items()}).items():
        if not wanted("`scan`", label):
            continue
        code = "import padlens, sys; [item.best_size for item in padlens.open(sys.argv[1])]"
        ours = {"shell": shell(PADLENS, "scan", path), "Python": _python(code, path)}
        ours |= _in_debuggers(path, "scan")
        peers = {"`pahole --sizes`": _pahole("--sizes", path)}
        yield Job("`scan`", label, ours, peers)
        if label in ("ns-2", "libjvm"):
            inflating = shell("libdeflate-gunzip", "-t", inputs.deflated_units(path))
            yield Job("only inflating", label, {"shell": inflating}, peers)
    pairs = {label: (real[label],) * 2 for label in ("GraphicsMagick", "ns-2", "python3.11d")}
    pairs |= {key: (inputs.records(n), inputs.records(n, changed=True)) for key, n in made.items()}
    for label, pair in pairs.items():
        if not wanted("`diff` of builds", label):
            continue
        peers = {"`codiff`": shell("codiff", "-s", *pair)}
        yield Job("`diff` of builds", label, _outside("diff", *pair), peers)


def leaks(wanted: Wanted) -> Iterator[Job]:
    program = inputs.compiled(PROGRAMS / "workload.c", "-O2")
    commands: dict[str, tuple[Word, ...]] = {
        f"{kind}, {count:,} times": (program, kind, str(count))
        for kind, count in (
            ("sort", 3),
            ("malloc", 5_000_000),
            ("fwrite", 12_000_000),
            ("compare", 50_000_000),
            ("write", 300_000),
            ("write", 3_000_000),
        )
    }
    script = "import json; [json.loads(json.dumps([i, {'a': 1.5}])) for i in range(8000)]"
    commands["python3.11d"] = (PYTHON, "-c", script)
    for label, (path, *arguments) in commands.items():
        if not wanted("`leaks`", label):
            continue
        ours = _outside("leaks", "--", path, *arguments)
        ours |= _in_debuggers(Path(path), f"leaks -- {shlex.join(map(str, arguments))}")
        peers = {"`valgrind -q`": shell("valgrind", "-q", path, *arguments)}
        yield Job("`leaks`", label, ours, peers, floors={"alone": shell(path, *arguments)})


def containers(wanted: Wanted) -> Iterator[Job]:
    if not wanted("`show` of a `vector`", "1,000,000 elements"):
        return
    program = inputs.compiled(PROGRAMS / "containers.cpp", "-O1")
    core = inputs.core_of(program)
    for name in ("vector", "map"):
        ours = {"shell": shell(PADLENS, "show", program, "--core", core, name)}
        ours |= _in_debuggers(program, name, "layout small", core=core)
        # The debuggers' own printers take too long to wait for.
        floors = {"`cat`": shell("cat", core)}
        yield Job(f"`show` of a `{name}`", "1,000,000 elements", ours, floors=floors)
    program = inputs.compiled(PROGRAMS / "heap.c", "-O1")
    core = inputs.core_of(program, "2000000")
    ours = {"shell": shell(PADLENS, "show", program, "--core", core, "root->left", "--refs")}
    ours |= _in_debuggers(program, "root->left --refs", core=core)
    yield Job("`show --refs`", "200 MB core", ours, floors={"`cat`": shell("cat", core)})


def census(wanted: Wanted) -> Iterator[Job]:
    program = inputs.compiled(PROGRAMS / "heap.c", "-O1")
    for count in (100_000, 1_000_000, 10_000_000):
        if not wanted("`census`", f"{count:,} objects"):
            continue
        core = inputs.core_of(program, str(count))
        ours = {"shell": shell(PADLENS, "census", program, "--core", core)}
        ours |= _in_debuggers(program, "census", core=core)
        job = Job("`census`", f"{count:,} objects", ours, floors={"`cat`": shell("cat", core)})
        # At the largest size it would take minutes.
        if count <= 1_000_000:
            script = ("-x", PROGRAMS / "count_heap.py")
            job.peers["a GDB script"] = shell("gdb", "-batch", *script, program, core)
        yield job


GROUPS: list[Callable[[Wanted], Iterator[Job]]] = [
    starting,
    types,
    second_types,
    btf,
    values,
    containers,
    cores,
    scan,
    leaks,
    census,
]
