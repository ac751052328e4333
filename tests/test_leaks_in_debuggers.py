"""`layout leaks`: stops, steps and breakpoints in a watched program."""

import re

import pytest
from leaky import LEAKY, PRELUDE
from support import DEBUGGERS, FIXTURES, MAIN_DEBUGGERS, build, debug, flat, parse, run


@pytest.mark.parametrize("debugger", [*MAIN_DEBUGGERS, "lldb-14", "gdb-new"])
def test_a_debugger_stops_at_the_sink_and_goes_on(debugger, tmp_path):
    program = build(tmp_path, LEAKY.replace("write(1,", 'write(fileno(fopen("/dev/null", "w")),'))
    commands = ["layout leaks", "layout packet", "continue", "layout leaks report --json"]
    stopped, marked, _, summary = debug(debugger, program, commands, start=False)
    assert "leak: Packet packet reaches write at source.c:13" in flat(stopped)
    assert "never written" in stopped and "never written" in marked
    assert parse(summary)["leaks"][0]["count"] == 3


STEPPED = """#include <unistd.h>
struct Packet { char kind; long value; };
__attribute__((noinline)) int with(int n) {
    struct Packet packet;
    packet.kind = 4; /* five */
    return pipe((int *)&packet.value) + n; /* six */
}
__attribute__((noinline)) int without(void) {
    struct Packet packet;
    packet.kind = 4; /* ten */
    return pipe((int *)&packet.value); /* eleven */
}
int main(void) {
    int sum = with(0);
    sum += without();
    return sum;
}"""


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_stepping_through_watched_functions(debugger, compiler, tmp_path):
    program = build(tmp_path, STEPPED, compiler=compiler)
    commands = ["b source.c:14", "b source.c:15", "layout leaks", "step", "next", "continue"]
    commands += ["step", "next"]
    commands.append("layout leaks report --json")
    *steps, summary = debug(debugger, program, commands, start=False)[3:]
    current = re.findall(r"(?m)^(?:-> +\d+ *|\d+)\t.*/\* (\w+) \*/", "\n".join(steps))
    assert current == ["five", "six", "ten", "eleven"]
    assert parse(summary)["watched"]["functions"] == 2


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_breakpoint_that_is_set_during_the_run(debugger, level, compiler, tmp_path):
    program = build(tmp_path, STEPPED, level, compiler=compiler)
    commands = ["b main", "layout leaks", "b with", "b without", "continue", "continue", "continue"]
    first, second, end = debug(debugger, program, commands, start=False)[4:]
    assert re.search(r"(?is)breakpoint \d.*with\b", first), first
    assert re.search(r"(?is)breakpoint \d.*without", second), second
    assert re.search("exited normally|status = 0", end), end


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_the_way_to_step_on_from_a_leak(debugger, tmp_path):
    program = build(tmp_path, LEAKY.replace("write(1,", 'write(fileno(fopen("/dev/null", "w")),'))
    stopped, _, back = debug(debugger, program, ["layout leaks", "down", "finish"], start=False)
    assert "`down` and `finish`" in flat(stopped) and re.search(
        r"main.* at \S*source.c:1[23]", back
    )


BREAKPOINT_CASE = FIXTURES / "harmless/breakpoint.c"
BUILDS = [
    (compiler, flags)
    for compiler in ("gcc", "clang-19")
    for flags in ("-O0", "-Os", "-O2", "-O2 -no-pie")
]


def places(debugger, program, commands, is_watched):
    """The function and line of the innermost frame after each command."""
    is_lldb = debugger.startswith("lldb")
    where = "frame info" if is_lldb else "frame"
    start = ["b main", "layout leaks --suppress type:*" if is_watched else "run"]
    said = debug(
        debugger, program, start + [c for one in commands for c in (one, where)], start=False
    )
    pattern = r"`(\w+).* at \S+?:(\d+)" if is_lldb else r"(\w+) \(.* at \S+?:(\d+)"
    return [re.findall(pattern, text)[:1] for text in said[3::2]]


@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_steps_go_where_they_go_alone(debugger, compiler, flags, tmp_path):
    """Calls of libc are left out, as a step into one would find our wrapper in its place."""
    source = BREAKPOINT_CASE.read_text().replace(
        "write(fd, p, n);", 'asm volatile("" :: "r"(p), "r"(n) : "memory");'
    )
    source = source.replace('open("/dev/null", O_WRONLY)', "1").replace(
        "memset(&r, 0, sizeof r)", "out(&r, 0)"
    )
    program = build(tmp_path, source, *flags.split(), compiler=compiler)
    entered = [f"b {name}" for name in ("first", "second", "third", "fourth")]
    for commands in (["step"] * 30, entered + ["continue", "next", "next", "next"] * 4):
        alone = places(debugger, program, commands, is_watched=False)
        assert places(debugger, program, commands, is_watched=True) == alone and all(alone[:20])


@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
@pytest.mark.parametrize("is_set_before", [False, True])
def test_a_breakpoint_on_every_instruction(is_set_before, debugger, compiler, flags, tmp_path):
    # An inlined memset would stop once for each byte.
    program = build(tmp_path, BREAKPOINT_CASE, "-fno-builtin", *flags.split(), compiler=compiler)
    is_lldb = debugger.startswith("lldb")
    breakpoints = []
    for name in ("third", "fourth"):
        listing = run("objdump", f"--disassemble={name}", "--no-show-raw-insn", program).stdout
        addresses = [int(text, 16) for text in re.findall(r"(?m)^ +(\w+):\t", listing)]
        breakpoints += [
            f"breakpoint set -s breakpoint -a {at}" if is_lldb else f"b *{name}+{at - addresses[0]}"
            for at in addresses
        ]
    count = len(breakpoints)
    commands = [*breakpoints, "layout leaks"] if is_set_before else ["layout leaks", *breakpoints]
    said = debug(debugger, program, commands + ["continue"] * (count + 1), start=False)
    stops = [text for text in said[count + 1 :] if re.search(r"(?i)breakpoint \d", text)]
    assert "RESULT 17" in "".join(said) and len(stops) == count


SETTINGS_PROGRAM = (
    PRELUDE
    + """int main(void) {
    struct Packet packet;
    packet.kind = 1;
    FILE *log = fopen(LOG, "a");
    fprintf(log, "%d %s %s %s\\n", rand(), getenv("LD_PRELOAD"), getenv("MARK"), getenv("PADLENS_LEAKS"));
    return write(fileno(fopen("/dev/null", "w")), &packet, 16) < 0;
}"""
)


@pytest.mark.parametrize(
    ("debugger", "settings"),
    [
        ("lldb-19", ["settings set target.env-vars LD_PRELOAD={library} MARK=kept"]),
        ("lldb-14", ["env LD_PRELOAD={library}", "env MARK=kept"]),
        ("gdb-13", ["set environment LD_PRELOAD={library}", "set environment MARK=kept"]),
        ("gdb-13", ["set exec-wrapper env -i LD_PRELOAD={library} MARK=kept"]),
        ("gdb-new", ["set exec-wrapper env MARK=kept", "set environment LD_PRELOAD {library}"]),
        (
            "gdb-13",
            ["set startup-with-shell off", "set env LD_PRELOAD {library}", "set env MARK kept"],
        ),
    ],
)
def test_launch_settings_are_kept(debugger, settings, tmp_path):
    library = build(tmp_path, "int rand(void) { return 77; }", "-shared", name="lib77.so")
    program = build(tmp_path, SETTINGS_PROGRAM, f'-DLOG="{tmp_path}/log"')
    commands = [setting.format(library=library) for setting in settings]
    commands += ["layout leaks on", "layout leaks", "continue", "layout leaks off", "run"]
    said = debug(debugger, program, commands, start=False)
    assert "leak: Packet" in said[-4] and "leak: Packet" not in said[-1]
    assert (tmp_path / "log").read_text() == f"77 {library} kept (null)\n" * 2


def test_the_check_follows_gdb_to_another_program(tmp_path):
    first = build(tmp_path, "int main(void) {}", name="first")
    second = build(tmp_path, SETTINGS_PROGRAM, '-DLOG="/dev/null"')
    said = debug("gdb-13", first, ["layout leaks on", f"file {second}", "run"], start=False)
    assert "leak: Packet" in said[-1]


@pytest.mark.parametrize("debugger", DEBUGGERS)
@pytest.mark.parametrize("is_set_before", [False, True])
def test_a_breakpoint_on_a_sink_stops_once_for_each_call(is_set_before, debugger, tmp_path):
    program = build(
        tmp_path, PRELUDE + 'int main(void) { pwrite(-1, "a", 1, 0); pwrite(-1, "b", 1, 0); }'
    )
    start = ["b main", "layout leaks"]
    start.insert(0 if is_set_before else 2, "b pwrite")
    *_, first, second, end = debug(debugger, program, start + ["continue"] * 3, start=False)
    assert "pwrite" in first and "pwrite" in second and re.search("exited normally|status = 0", end)


def test_a_wrapper_that_enters_a_sandbox_leaves_the_program_unwatched(tmp_path):
    source = """#include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    int main(int count, char **words) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
        execv(words[1], words + 1);
    }"""
    commands = [f"set exec-wrapper {build(tmp_path, source, name='wrapper')}", "layout leaks"]
    program = build(tmp_path, "int main(void) {}")
    _, ran, report = debug("gdb-13", program, [*commands, "layout leaks report"], start=False)
    assert "exited normally" in ran and "sandbox" in flat(report)


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_next_passes_over_a_frame_that_grows(debugger, tmp_path):
    source = """struct Packet { char kind; long value; };
    void use(void *bytes) {}
    int main(int count, char **words) {
        count += 3;
        struct Packet some[count];
        use(some);
        return 0;
    }"""
    program = build(tmp_path, source)
    alone = places(debugger, program, ["next"] * 3, is_watched=False)
    assert places(debugger, program, ["next"] * 3, is_watched=True) == alone and all(alone)


# A child has the library at another address, and then the parent loads one more.
RELOADING = """#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(LIBRARY, RTLD_NOW);
        if (fork() == 0) {
            dlclose(library);
            _exit(!dlopen("libresolv.so.2", RTLD_NOW) || !dlopen(LIBRARY, RTLD_NOW));
        }
        wait(0);
        dlopen("libm.so.6", RTLD_NOW);
        ((int (*)(void))dlsym(library, "library_main"))();
        dlclose(library);
    }
}"""


@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-O2"), ("clang-19", "-O0")])
@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_a_hooked_function_keeps_its_callers(debugger, compiler, level, tmp_path):
    flags = [level, "-shared", "-fPIC", "-Dmain=library_main"]
    library = build(tmp_path, STEPPED, *flags, name="library.so", compiler=compiler)
    (tmp_path / "main").mkdir()
    program = build(tmp_path / "main", RELOADING, f'-DLIBRARY="{library}"')
    visit = ["continue", "finish", "next", "up", "up"]
    commands = ["b pipe", *visit * 3]
    alone = places(debugger, program, commands, is_watched=False)
    assert places(debugger, program, commands, is_watched=True) == alone
    assert [place[0][0] for place in alone[2::5]] == ["with", "without", "with"]
