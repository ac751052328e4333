"""Real programs with large heaps: how each is brought to a core, and what its call sites allocate.

The types of the sites are model-labelled, from the programs' sources.
"""

from __future__ import annotations

import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from programs import FOLDER, ROOT, Toolchain, built

TOOLCHAIN = Toolchain("gcc", "-O2")
TEXT = "(const )?(unsigned )?char"


@dataclass
class Sample:
    program: Path
    core: Path
    recording: Path
    # Patterns of function names, and of the types that their blocks may be given. The innermost
    # function that matches decides, and \1 stands for what its pattern has captured.
    sites: dict[str, str]
    own_counts: dict[str, int] = field(default_factory=dict)


def _recorded(folder: Path) -> dict[str, str]:
    library = folder / "recorder.so"
    source = ROOT / "fixtures/heaps/recorder.c"
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    return {"LD_PRELOAD": str(library), "RECORDER_FILE": str(folder / "recording")}


def _gdb(folder: Path, commands: list[str], *words: str | Path) -> None:
    steps = [word for command in [*commands, "gcore core", "kill"] for word in ("-ex", command)]
    subprocess.run(["gdb", "-batch", *steps, *words], cwd=folder, check=True, capture_output=True)


def _stopped_at(stop: str, folder: Path, program: Path, *words: str) -> tuple[Path, Path, Path]:
    commands = [f"set environment {name} {value}" for name, value in _recorded(folder).items()]
    commands += ["set startup-with-shell off", "set breakpoint pending on", f"break {stop}", "run"]
    _gdb(folder, commands, "--args", program, *words)
    return program, folder / "core", folder / "recording"


_REDIS_SITES = {
    "_?sds(new|MakeRoom|Resize|RemoveFree).*|lp(New|Insert)|intset.*": TEXT + "|intset|sdshdr.*",
    "create(Embedded)?(String)?Object": "redisObject",
    "dictAddRaw": "dictEntry",
    "_dictExpand": r"dictEntry \*",
    "dictCreate": "dict",
    "zslCreateNode": "zskiplistNode",
    "zslCreate": "zskiplist",
    "createZsetObject": "zset",
    "quicklistCreate(Node)?": r"quicklist\1",
    "listCreate": "list",
    "listAddNode.*": "listNode",
    "raxNew": "rax|raxNode",
    "rax.*": "raxNode",
    "connCreateSocket": "connection",
    "createClient": f"client|{TEXT}",
    "aeCreateEventLoop|aeApiCreate": "ae.*|epoll_event",
    "hdr_init": "hdr_histogram|long( int)?",
}


def _fill_redis() -> str:
    lines = ["DEBUG POPULATE 400000"]
    lines += [f"SET long:{n} {'v' * (50 + n % 200)} EX 100000" for n in range(100_000)]
    lines += [f"SET number:{n} {n + 100_000}" for n in range(50_000)]
    lines += [f"HSET small:{n} name user{n} age {n % 90}" for n in range(50_000)]
    lines += [f"HSET large:{n % 100} field{n} value{n}" for n in range(100_000)]
    lines += [f"ZADD scores:{n % 100} {n * 0.37} member{n}" for n in range(200_000)]
    lines += [f"SADD tags:{n % 100} tag{n}" for n in range(100_000)]
    lines += [f"SADD ids:{n % 5000} {n}" for n in range(100_000)]
    lines += [f"RPUSH queue:{n % 1000} job{n}" for n in range(200_000)]
    lines += [f"DEL key:{n}" for n in range(0, 400_000, 7)]
    return "".join(f"{line}\r\n" for line in lines)


def _redis_counts(ask: Callable[[str], str]) -> dict[str, int]:
    info = dict(line.split(":", 1) for line in ask("INFO").splitlines() if ":" in line)
    keys, expiring = (int(part.split("=")[1]) for part in info["db0"].split(",")[:2])

    def total(command: str) -> int:
        return sum(map(int, ask("".join(f"{command}:{n}\n" for n in range(100))).split()))

    scored = total("ZCARD scores")
    shared_integers = 10_000
    return {
        "dictEntry": keys + expiring + scored + total("HLEN large") + total("SCARD tags"),
        "redisObject": keys + shared_integers,
        "zskiplistNode": scored + 100,
        "client": int(info["connected_clients"]),
    }


def redis(allocator: str, folder: Path) -> Sample:
    tree = built("redis", TOOLCHAIN)
    program, address = tree / f"redis-{allocator}", str(folder / "socket")
    environment = _recorded(folder)
    if allocator == "jemalloc":
        del environment["LD_PRELOAD"]
    words = ["--port", "0", "--unixsocket", address, "--save", "", "--enable-debug-command", "yes"]
    server = subprocess.Popen(
        [program, *words], cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL
    )

    def ask(commands: str, *options: str) -> str:
        cli = [str(tree / "redis-cli"), "-s", address, *options]
        return subprocess.check_output(cli, input=commands, text=True)

    try:
        while not Path(address).exists():
            time.sleep(0.1)
        ask(_fill_redis(), "--pipe")
        clients = [socket.socket(socket.AF_UNIX) for _ in range(500)]
        for client in clients:
            client.connect(address)
            client.sendall(b"PING\r\n")
            client.recv(100)
        counts = _redis_counts(ask)
        time.sleep(0.5)
        # The server dies while it is still stopped, so that the recording is that of the core.
        _gdb(folder, [], "-p", str(server.pid))
    finally:
        server.kill()
    return Sample(program, folder / "core", folder / "recording", _REDIS_SITES, counts)


def write_ninja_build(folder: Path, edges: int) -> None:
    lines = ["rule cc", "  command = cc $flags -c $in -o $out"]
    for n in range(edges):
        headers = " ".join(f"include/module{(n * step) % 4000}/header.h" for step in (1, 7, 13))
        lines.append(f"build objects/part{n % 500}/file{n}.o: cc source/file{n}.c | {headers}")
        lines.append(f"  flags = -O2 -DPART={n % 500} -Iinclude/module{n % 4000}")
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")


def ninja(folder: Path, program: Path | None = None) -> Sample:
    write_ninja_build(folder, 200_000)
    program = program or built("ninja-build", TOOLCHAIN) / "out/ninja"
    sites = {
        r"std::__new_allocator<std::_Rb_tree_node<.*|.*_Hash_node<.*": "std::pair<.*",
        r"std::__new_allocator<std::__detail::_Hash_node_base\*>.*": r"void \*",
        r"std::__new_allocator<(\w+)\*>::allocate.*": r"\1 \*",
        r"std::__new_allocator<std::pair<.*": "std::pair<.*",
        r"std::__new_allocator<char>.*|.*basic_string<char.*>::\w+[(<].*": TEXT,
        r"State::GetNode.*": f"Node|{TEXT}",
        r"State::AddEdge.*": "Edge",
        r"ManifestParser::ParseEdge.*": f"BindingEnv|{TEXT}",
        r"BindingEnv::AddBinding.*": TEXT,
    }
    return Sample(*_stopped_at("exit", folder, program, "-t", "rules"), sites)


_LUA_SCRIPT = """
local function counter(n) return function() n = n + 1; return n end end
world = {}
for i = 1, 150000 do
  local item = {id = i, name = "item" .. i, weight = i / 3, tags = {"a" .. i % 100, i, true}}
  if i % 3 == 0 then item.next_id = counter(i) end
  if i % 10 == 0 then item.text = string.rep("word" .. i .. " ", 8 + i % 20) end
  if i % 1000 == 0 then item.task = coroutine.create(counter(i)) end
  world[i] = item
end
for i = 1, #world, 5 do world[i] = false end
collectgarbage()
os.clock()
"""


def lua(folder: Path) -> Sample:
    (folder / "world.lua").write_text(_LUA_SCRIPT)
    sites = {
        "createstrobj": "TString",
        "luaH_new": "Table",
        "setnodevector": "Node",
        "luaH_resize": "TValue",
        "luaF_new(L|C)closure": r"\1Closure",
        "newupval|luaF_initupvals": "UpVal",
        "luaF_newproto": "Proto",
        "luaS_resize": r"TString \*",
        "stack_init|luaD_reallocstack": "StackValue",
        "lua_newthread": "lua_State|LX",
    }
    program = built("lua5.4", TOOLCHAIN) / "lua"
    return Sample(*_stopped_at("os_clock", folder, program, "world.lua"), sites)


def xmllint(folder: Path) -> Sample:
    books = (
        f'<book xml:id="b{n}" year="{1900 + n % 120}"><title>The title of book {n}</title>'
        f"<!-- checked {n} --><price>{n % 97}.50</price></book>\n"
        for n in range(60_000)
    )
    (folder / "books.xml").write_text(f"<library>\n{''.join(books)}</library>\n")
    sites = {
        "xmlStrn?dup.*|xmlDictAddString": f"{TEXT}|_xmlDictStrings",
        "xmlNew(Node.*|Text.*|Comment)|xmlSAX2TextNode": "_xmlNode",
        "xmlNewPropInternal": "_xmlAttr",
        "xmlAddID": "_xmlID",
        "xmlHash.*": "_xmlHash(Entry|Table)",
        "xmlDict.*": "_xmlDict(Entry)?",
    }
    program = built("libxml2", TOOLCHAIN) / "xmllint"
    return Sample(*_stopped_at("xmlFreeDoc", folder, program, "--noout", "books.xml"), sites)


SAMPLES: dict[str, Callable[[Path], Sample]] = {
    "redis-glibc": partial(redis, "glibc"),
    "redis-jemalloc": partial(redis, "jemalloc"),
    "ninja": ninja,
    "lua": lua,
    "xmllint": xmllint,
}


def folder_for(name: str) -> Path:
    folder = FOLDER / "heaps" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
