"""What only shows at a real prompt: completion, colour, paging, Ctrl-C and GDB's own `layout`."""

import os

import pexpect
import pytest
from support import DEBUGGERS, PADLENS, build, debug, parse, values


class Prompt:
    def __init__(self, debugger, program, stopped=False, rows=50, **env):
        is_lldb = debugger.startswith("lldb")
        words = ["lldb"] if is_lldb else ["gdb", "-q", "-iex", "set debuginfod enabled off"]
        # Not typed, as LLDB hands what is typed during a run to the program.
        for command in ("b stop_here", "run", "up") if stopped else ():
            words += ["-o" if is_lldb else "-ex", command]
        self.child = pexpect.spawn(
            str(PADLENS),
            [*words, str(program)],
            env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8", **DEBUGGERS[debugger], **env},
            encoding="utf-8",
            dimensions=(rows, 100),
            timeout=60,
        )
        self.child.expect("#1 |frame #1:" if stopped else "executable set|Reading symbols")
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def type(self, text, awaited):
        self.child.send(text)
        self.child.expect(awaited)
        return self.child.before

    def wait(self):
        self.child.expect(r"\((lldb|gdb)\) ")


@pytest.mark.parametrize("debugger", ["lldb-19", "gdb-13", "gdb-new"])
def test_completion_and_help(debugger, values_program):
    with Prompt(debugger, values_program, stopped=True) as prompt:
        prompt.type("layout dirt\t", "y")
        prompt.type("\n", "hunter2")
        prompt.type("help layout\n", r"layout p->next")


@pytest.mark.parametrize("debugger", ["lldb-22", "gdb-13"])
def test_verbs_options_and_types_complete(debugger, values_program):
    with Prompt(debugger, values_program, stopped=True) as prompt:
        prompt.type("layout reor\t", "der")
        prompt.type("Shap\t", "es")
        prompt.type("\n", "Shapes.* bytes")
        prompt.type("layout dirt\t", "y")
        prompt.type(" --gri\t", "d")
        prompt.type("\n", "hunter")


@pytest.mark.parametrize(
    ("debugger", "turn_off"),
    [("lldb-19", "settings set use-color false"), ("gdb-13", "set style enabled off")],
)
def test_colour_follows_the_debugger_and_no_color(debugger, turn_off, values_program):
    def table(prompt):
        prompt.type("layout Wire\n", "Wire.*5 bytes")
        return prompt.type("", "No padding")

    with Prompt(debugger, values_program) as prompt:
        assert "\x1b[" in table(prompt)
        prompt.type(turn_off + "\n", turn_off.split()[-1])
        assert "\x1b[" not in table(prompt)
    with Prompt(debugger, values_program, NO_COLOR="1") as prompt:
        assert "\x1b[" not in table(prompt)


def test_gdb_pages_and_quits(values_program):
    with Prompt("gdb-13", values_program, rows=10) as prompt:
        prompt.type("layout --all Shapes\n", "for more")
        assert "Python" not in prompt.type("q\nprint 6 * 7\n", "= 42")


@pytest.mark.parametrize("debugger", ["lldb-19", "gdb-13"])
def test_ctrl_c_ends_a_long_command(debugger, tmp_path):
    source = """#include <sys/mman.h>
    struct Pair { char a; int b; } (*huge)[1L << 32];
    void stop_here(void) {}
    int main(void) { huge = mmap(0, sizeof *huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0); stop_here(); }"""
    with Prompt(debugger, build(tmp_path, source), stopped=True) as prompt:
        prompt.type("layout huge\n", "Reading memory")
        prompt.child.sendintr()
        prompt.child.expect("nterrupted|Quit")
        prompt.wait()
        prompt.type("layout Pair\n", "3 bytes of padding")


@pytest.mark.parametrize("debugger", ["gdb-13", "gdb-new"])
def test_gdbs_own_layouts_still_work(debugger, values_program):
    with Prompt(debugger, values_program) as prompt:
        prompt.type("tui new-layout mine regs 1 cmd 1\nlayout -- src\n", "8 bytes")
        for name, window in [("src", "src"), ("asm", "asm"), ("mine", "regs"), ("next", "src")]:
            prompt.type(f"layout {name}\n", "gdb")
            check = f"'{window}' in gdb.execute('info win', to_string=True)"
            prompt.type(f"python print(({check}) * '{name}'.upper())\n", name.upper())


@pytest.mark.parametrize("debugger", ["gdb-13", "gdb-new"])
def test_gdbs_own_expressions_and_a_remote_target(debugger, values_program):
    commands = [
        f"target remote | gdbserver - {values_program}",
        "break stop_here",
        "continue",
        "up",
    ]
    commands += ["print pair", "set var pair.number = 8"]
    commands += [f"layout --json {text}" for text in ("$1", "pair", "*first.next@1", "$rsp")]
    *_, earlier, now, row, register = debug(debugger, values_program, commands, start=False)
    assert [values(parse(text))["number"] for text in (earlier, now)] == ["7", "8"]
    assert parse(row)["count"] == 1 and parse(register)["size"] == 8


@pytest.mark.parametrize("debugger", ["lldb-19", "lldb-14", "lldb-22", "gdb-13"])
def test_a_program_under_leaks_gets_its_input_and_ctrl_c(debugger, tmp_path):
    source = """#include <stdio.h>
    #include <unistd.h>
    int main(void) { char name[50]; puts("name?"); printf("got %s", fgets(name, 50, stdin)); pause(); }"""
    with Prompt(debugger, build(tmp_path, source)) as prompt:
        prompt.type("layout leaks\n", r"name\?")
        prompt.type("bob\n", "got bob")
        prompt.type("\x03", "SIGSTOP|SIGINT")
