"""What `leaks` finds with no type to go by, by which ways out, and where it says it came from."""

import json
import shutil
import subprocess

import pytest
from leaky import LEAKY, PRELUDE, leaks
from support import FIXTURES, MAIN_DEBUGGERS, build, debug, flat, padlens, parse, run, set_bytes

HARD = FIXTURES / "leaks/hard"
UNTYPED = "(untyped bytes)"


@pytest.mark.parametrize(
    "case",
    json.loads((HARD / "cases.json").read_text()),
    ids=lambda case: f"{case['build']} {case.get('run', '')}",
)
def test_hard_cases(case, tmp_path):
    shutil.copytree(HARD, tmp_path, dirs_exist_ok=True)
    run("sh", "-c", case["build"], cwd=tmp_path)
    found, _ = leaks(tmp_path, "--", *case.get("run", "./a.out").split(), status=1)
    allowed = {*case["types"], *([UNTYPED] if case.get("may_be_untyped") else [])}
    assert {finding["type"] for finding in found["leaks"]} <= allowed
    assert all(finding["origin"]["function"] for finding in found["leaks"])


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    flags = ["-lz", "-lzstd", "-llz4", "-lxxhash", "-lcrypto", "-luring"]
    return build(tmp_path_factory.mktemp("libraries"), FIXTURES / "leaks/libraries.cpp", *flags)


@pytest.mark.parametrize(
    "way",
    [
        *("deflate", "ZSTD_compress", "ZSTD_compressStream2", "LZ4_compress_default", "XXH64"),
        *("EVP_DigestUpdate", "std::hash", "msgsnd", "mq_send", "ioctl", "munmap"),
        "io_uring_submit",
    ],
)
def test_each_way_out_gives_one_finding(way, libraries, tmp_path):
    (finding,) = leaks(tmp_path, "--", libraries, way, status=1)[0]["leaks"]
    assert (finding["type"], finding["sink"]["function"]) == ("Record", way)
    assert (finding["count"], finding["sink"]["caller"]) == (1, "main")


@pytest.mark.parametrize("first", ["", "fwrite(&packet, 16, 1, stdout);"])
def test_bytes_that_go_out_one_at_a_time(first, tmp_path):
    loop = "for (int at = 0; at < 16; at++) putc(((char *)&packet)[at], stdout)"
    source = LEAKY.replace("write(1, &packet, sizeof packet)", loop).replace(
        "for", first + "for", 1
    )
    (finding,) = leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"]
    assert finding["type"] == "Packet"


def test_a_function_that_only_shares_a_name_is_no_sink(tmp_path):
    source = LEAKY.replace("write(1,", "crc32(1,").replace(
        "int main", "int crc32(int a, void *b, long c) { return a + c; } int main"
    )
    leaks(tmp_path, "--", build(tmp_path, source), status=0)


def test_a_sink_with_no_length_takes_its_parameters_size(tmp_path):
    source = LEAKY.replace("write(1, &packet, sizeof packet)", "put(1, &packet)").replace(
        "int main", "long put(int fd, const struct Packet *p) { return p->value + fd; } int main"
    )
    found, _ = leaks(tmp_path, "--sink", "put:2", "--", build(tmp_path, source), status=1)
    assert found["leaks"][0]["type"] == "Packet"


COPIED = """#include <cstdlib>
#include <cstring>
#include <unistd.h>
#include <vector>
struct Packet { char kind; long value; Packet() {} };
static char out[64];
__attribute__((noipa)) void *checked(size_t size) { void *p = malloc(size); if (!p) abort(); return p; }
__attribute__((noipa)) void put(Packet *p) { p->kind = p->value = 1; memcpy(out + 8, p, 16); }
__attribute__((noipa)) void fill() {
    ALLOCATION
    put(&packet[0]);
}
int main() { fill(); return write(1, out, sizeof out) < 0; }"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("allocation", "line"),
    [
        ("Packet *packet = new Packet;", 10),
        ("Packet *packet = (Packet *)malloc(16);", 10),
        ("Packet *packet = (Packet *)checked(16);", 7),
        ("std::vector<Packet> packet(1);", 10),
    ],
)
def test_a_copy_tells_its_allocation_and_type(allocation, line, level, tmp_path):
    program = build(tmp_path, COPIED.replace("ALLOCATION", allocation), level, compiler="g++")
    (finding,) = leaks(tmp_path, "--", program, status=1)[0]["leaks"]
    assert (finding["origin"]["storage"], finding["origin"]["line"]) == ("heap", line)
    # With no variable of its own left, a pointer gives no type.
    assert finding["type"] == "Packet" or (level, finding["type"]) == ("-O2", UNTYPED)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_inlined_calls_are_frames_and_can_be_suppressed(level, tmp_path):
    program = build(tmp_path, HARD / "inlined_callers.cpp", level)
    found, _ = leaks(tmp_path, "--", program, status=1)
    assert [[call["line"] for call in item["backtrace"]] for item in found["leaks"]] == [
        [15, 31],
        [15, 32],
    ]
    leaks(tmp_path, "--suppress", "function:save", "--", program, status=0)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.x86_64
def test_the_advice_for_a_long_double_works(level, tmp_path):
    source = (HARD / "long_double.c").read_text()
    found, _ = leaks(tmp_path, "--", build(tmp_path, source, level), status=1)
    call, when = found["leaks"][0]["mend"].split()[:2]
    assert when == "after"
    mended = source.replace('put("scales"', f'{call}; put("scales"')
    leaks(tmp_path, "--", build(tmp_path, mended, level), status=0)


def test_a_hole_far_into_a_large_block(tmp_path):
    source = (
        PRELUDE
        + """int main(void) {
        char *block = malloc(2 << 20);
        memset(block, 1, 1 << 20), memset(block + (1 << 20) + 12, 1, (1 << 20) - 12);
        fwrite(block, 1, 2 << 20, tmpfile());
    }"""
    )
    (finding,) = leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"]
    assert [(hole["bit_offset"], hole["bit_size"]) for hole in finding["holes"]] == [(8 << 20, 96)]


def test_random_data_gives_no_finding(tmp_path):
    source = (
        PRELUDE
        + """#include <sys/random.h>
    int main(void) {
        FILE *file = fopen("/dev/null", "w");
        for (int i = 0; i < 20000; i++) {
            char local[600], *block = malloc(i % 4000 + 1);
            getrandom(local, sizeof local, 0), getrandom(block, i % 4000 + 1, 0);
            fwrite(local, 1, i % 600, file), fwrite(block, 1, i % 4000 + 1, file);
            free(block);
        }
    }"""
    )
    assert leaks(tmp_path, "--", build(tmp_path, source), status=0)[0]["leaks"] == []


@pytest.mark.parametrize("debugger", MAIN_DEBUGGERS)
def test_memory_sanitizers_shadow_is_shown(debugger, tmp_path):
    source = "void stop_here(void) {}" + LEAKY.replace("for (", "stop_here(); for (")
    program = build(tmp_path, source, "-fsanitize=memory", "-gdwarf-4", compiler="clang-22")
    [said] = debug(debugger, program, ["layout --json packet"])
    assert set_bytes(parse(said)["never_written_mask"]) == list(range(1, 8))


@pytest.mark.x86_64
def test_valgrinds_shadow_is_shown(tmp_path):
    program = build(tmp_path, LEAKY, "-gdwarf-4")
    prefix = f"--vgdb-prefix={tmp_path}/vgdb"
    words = ["valgrind", "-q", "--vgdb-error=1", prefix, program]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as valgrind:
        try:
            next(line for line in valgrind.stderr if b"vgdb me" in line)
            commands = [
                f"target remote | vgdb {prefix} --pid={valgrind.pid}",
                "frame function main",
            ]
            *_, said = debug("gdb-13", program, [*commands, "layout packet"], start=False)
        finally:
            valgrind.kill()
    assert flat(said).count("never written") == 1 and "padding" in said


def test_a_finding_with_long_names_stays_short(tmp_path):
    source = """#include <map>
    #include <string>
    #include <unistd.h>
    using Long = std::map<std::string, std::map<std::string, std::string>>;
    template <class A, class B> struct Tree {
        struct Node { char kind; long value; };
        void save(A *, B *) { Node node; node.kind = node.value = 1; write(1, &node, 16); }
    };
    int main() { Tree<Long, std::pair<Long, Long>>().save(0, 0); }"""
    said = padlens("leaks", "--", build(tmp_path, source, compiler="g++"), status=1).stderr
    assert len(said.split("\n\n")[0].splitlines()) <= 11 and "allocator" not in said
