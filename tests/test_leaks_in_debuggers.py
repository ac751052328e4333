"""`layout leaks`: stops, steps and breakpoints in a watched program."""

import re

import pytest
from leaky import LEAKY
from support import MAIN_DEBUGGERS, build, debug, flat, parse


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
    commands += ["step", "next", "next"]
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
