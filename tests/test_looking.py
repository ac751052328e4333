"""Without --call, no expression and no formatter changes the program."""

import re

import pytest
from support import DEBUGGERS, build, debug, member, parse

SOURCE = """namespace std { struct Counted { int _M_id; }; struct Plain { int _M_id; }; }
struct Holder { std::Counted counted; std::Plain plain; } holder = {{1}, {2}};
int calls, flags = 8, table[4];
int describe(int id) { return ++calls, id + 40; }
extern "C" void stop_here() {}
int main() { stop_here(); return calls; }"""

GDB_PRINTERS = """import gdb
class Printer:
    def __init__(self, text): self.to_string = text
def find(value):
    if value.type.tag == "std::Counted":
        return Printer(lambda: f"id {gdb.parse_and_eval('describe(1)')}")
    if value.type.tag == "std::Plain":
        return Printer(lambda: f"id {value['_M_id']}")
gdb.pretty_printers.append(find)
"""
LLDB_SUMMARIES = """def counted(value, _):
    return f"id {value.GetTarget().EvaluateExpression('describe(1)').GetValueAsSigned()}"
def plain(value, _):
    return f"id {value.GetChildMemberWithName('_M_id').GetValue()}"
def __lldb_init_module(debugger, _):
    debugger.HandleCommand("type summary add -F formatters.counted std::Counted")
    debugger.HandleCommand("type summary add -F formatters.plain std::Plain")
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("looking"), SOURCE, compiler="g++")


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_a_formatter_runs_code_only_with_call(debugger, program, tmp_path):
    is_lldb = debugger.startswith("lldb")
    script = tmp_path / "formatters.py"
    script.write_text(LLDB_SUMMARIES if is_lldb else GDB_PRINTERS)
    commands = [f"command script import {script}" if is_lldb else f"source {script}"]
    commands += ["layout --json holder", "layout --json calls", "layout --json --call holder"]
    commands.append("p holder.counted")
    _, looked, calls, called, own = debug(debugger, program, commands)
    assert parse(calls)["value"] == "0"
    assert member(parse(looked), "plain")["value"] == "id 2"
    assert "id " not in (member(parse(looked), "counted")["value"] or "") and "Error" not in looked
    assert member(parse(called), "counted")["value"] == "id 41" and "id 41" in own


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_no_spelling_of_a_write_gets_through(debugger, program):
    writes = ["flags |= 1", "table[flags++ & 1]", "flags = 9", "$rbx = 77"]
    if debugger.startswith("lldb"):
        writes += ["(__atomic_store_n(&flags, 1, 0), flags)", "(__sync_lock_release(&flags), 1)"]
        writes += ["({ flags = 1; flags; })", "0; flags = 1"]
    else:
        writes += ["flags or_eq 1", "$rbx or_eq 77"]
    state = ["p flags", "p/x $rbx"]
    commands = [*state, *(f"layout -- {text}" for text in writes), *state]
    said = debug(debugger, program, [*commands, "layout --json table[flags == 8]"])
    assert all("--call" in message for message in said[2:-3]), said
    before, after = ([re.split(r"[=)] ", text)[-1] for text in s] for s in (said[:2], said[-3:-1]))
    assert before == after and parse(said[-1])["value"] == "0"


def test_the_users_expression_prefix_is_kept(program, tmp_path):
    prefix = tmp_path / "my prefix.h"
    prefix.write_text("#define ANSWER 42\n")
    commands = [f"settings set target.expr-prefix {prefix}", "layout holder", "expr ANSWER"]
    assert "= 42" in debug("lldb-19", program, commands)[-1]
