"""Types through LLDB's API, which is all that Mach-O and PE files have."""

import pytest
from random_records import definitions, generate
from support import DEBUGGERS, build, layouts, report
from test_exact import CASES, compile_case

API = ("--types-from", "lldb")
CLASSES = """#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>
struct Base { int v; };
class Account : private Base {
 public:
  char open;
 protected:
  long number;
 private:
  short kind;
  enum class Level : char { kLow } level;
};
typedef struct { char a; long b; } Plain;
template <class T> struct Box { char c; T held; };
struct Standard {
  std::string name = "short";
  std::vector<int> list{1, 2, 3};
  std::map<int, int> pairs{{4, 5}};
  std::optional<long> some = 6;
  std::variant<char, std::string> either = std::string("text");
};
Account account; Plain plain; Box<unsigned long> box;
void stop_here() {}
int main() { Standard standard; stop_here(); }
"""
# LLDB 19 loses the length of an array in a union that gcc describes.
HIDDEN_FROM_THE_API = {("union_array.c", "gcc"), ("std_members.cpp", "g++")}


def with_clang(case):
    return {
        **case,
        "build": [{"gcc": "clang-19", "g++": "clang++-19"}.get(w, w) for w in case["build"]],
    }


@pytest.mark.parametrize(
    "case",
    CASES + [with_clang(case) for case in CASES if case["build"][0] in ("gcc", "g++")],
    ids=lambda case: f"{case['file']} {case['build'][0]}",
)
def test_cases_from_bug_reports_have_the_masks_that_dwarf_gives(case, tmp_path):
    # LLDB cannot apply relocations to a compressed section.
    whole = ["-fstandalone-debug"] if "clang" in case["build"][0] else []
    program = compile_case(case, tmp_path, "-gz=none", *whole)
    exact, layout = (report("show", program, case["type"], *how) for how in ((), API))
    found, unknown = (int(layout[key], 16) for key in ("padding_mask", "unknown_mask"))
    assert found == int(exact["padding_mask"], 16) & ~unknown
    assert (unknown != 0) == ((case["file"], case["build"][0]) in HIDDEN_FROM_THE_API)


@pytest.mark.parametrize("debugger", ["lldb-14", "lldb-19", "lldb-22"])
@pytest.mark.parametrize("compiler", ["clang-19", "clang++-19"])
def test_random_records_of_a_mach_o_file(compiler, debugger, tmp_path):
    # LLDB 14 misstates the size of a class that has only virtual bases.
    options = {"cxx": "++" in compiler, "virtual_bases": debugger != "lldb-14"}
    source = definitions(generate(5, 150, traceable=True, **options))
    twins = [
        build(
            tmp_path,
            source,
            "-c",
            "-fstandalone-debug",
            f"--target=x86_64-{system}",
            compiler=compiler,
            name=system,
        )
        for system in ("linux-gnu", "apple-macos11")
    ]
    exact, found = (
        {
            t["type"]: t["padding_mask"]
            for t in report("show", path, "R*", "--depth", "1", env=DEBUGGERS[debugger])["types"]
        }
        for path in twins
    )
    assert len(exact) == 150 and found == exact


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    return build(folder, CLASSES, "-stdlib=libc++", "-fstandalone-debug", compiler="clang++-19")


@pytest.mark.parametrize("verb", ["why", "reorder", "abi"])
@pytest.mark.parametrize("name", ["Account", "Plain", "Box<unsigned long>"])
def test_each_verb_answers_as_from_dwarf(classes, verb, name):
    exact, found = (report(verb, classes, name, *how) for how in ((), API))
    for answer in (exact, found):
        answer.pop("cautions", None)
    assert found == exact


def test_scan_has_the_same_records_and_lines(classes):
    exact, found = (
        {
            (t["type"], t["size"], t["padding_bits"], t["best_size"], t["file"], t["line"])
            for t in report("scan", classes, "--source", "source.cpp", *how)["types"]
        }
        for how in ((), API)
    )
    assert len(exact) == 5 and found == exact


@pytest.mark.parametrize("debugger", ["lldb-19", "lldb-22"])
def test_standard_types_have_their_values(classes, debugger):
    shown = layouts(debugger, classes, ["standard", "--types-from lldb standard"]).values()
    exact, found = (
        [
            *(node["value"] for node in layout["members"]),
            layout["padding_mask"],
            layout["unused_mask"],
        ]
        for layout in shown
    )
    assert exact[0] == '"short"' and found == exact


@pytest.mark.parametrize("debugger", ["lldb-14", "lldb-19", "lldb-22"])
def test_a_member_that_is_only_declared_is_unknown(debugger, tmp_path):
    source = "struct Far { virtual void f(); char c; }; struct Near { Far far; int z; } *near;"
    source += "int get() { return near->z; }"
    program = build(tmp_path, source, "-c", "-fno-standalone-debug", compiler="clang++-19")
    layout = report("show", program, "Near", *API, env=DEBUGGERS[debugger])
    assert (layout["unknown_bits"], layout["padding_bits"]) == (128, 32)
