"""`leaks` from the shell, on programs whose answers are known."""

import json
import signal

import pytest
from leaky import LEAKY, PRELUDE, leaks
from support import (
    FIXTURES,
    MACHINE,
    PYTHON_DBG,
    build,
    case_in_file,
    error,
    flat,
    padlens,
    run,
)

CASES = json.loads((FIXTURES / "leaks/expected.json").read_text())


@pytest.mark.parametrize(
    ("case", "compiler", "level"),
    [
        case_in_file(case, *how, id=" ".join([case["file"], *how]))
        for case in CASES
        for how in case["builds"]
    ],
)
def test_known_cases(case, compiler, level, tmp_path):
    program = build(
        tmp_path, FIXTURES / "leaks" / case["file"], level, "-pthread", compiler=compiler
    )
    found, _ = leaks(tmp_path, "--", program, status=int(case["leaks"]))
    proven = [finding for finding in found["leaks"] if finding["verdict"] == "leak"]
    assert {finding["type"] for finding in proven} <= set(case.get("types", []))
    bits = {
        bit
        for finding in proven
        for hole in finding["holes"]
        for bit in range(hole["bit_offset"], hole["bit_offset"] + hole["bit_size"])
    }
    for start, size in case.get("bytes", []):
        assert {bit // 8 for bit in bits} >= set(range(start, start + size))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "path", sorted((FIXTURES / "leaks/more").glob("*.c*")), ids=lambda path: path.name
)
def test_more_ways_out(path, level, tmp_path):
    verdict, *types = path.read_text().splitlines()[0].replace(":", "").split()[1:]
    # There gcc leaves these holes zero, and Valgrind too finds nothing.
    if level == "-O2" and path.stem in ("in_string", "initialiser", "second_kind"):
        verdict, types = "clean", []
    # A clean program has no finding of any kind, once a rerun has cleared any match by chance.
    words = [*(["--confirm"] if verdict == "clean" else []), "--", build(tmp_path, path, level)]
    found, _ = leaks(tmp_path, *words, status=int(verdict == "leak"), input="")
    seen = {item["type"] for item in found["leaks"] if verdict in (item["verdict"], "clean")}
    assert seen == set(types)


def test_a_finding_is_whole_and_goes_out_as_it_is(tmp_path):
    found, result = leaks(tmp_path, "--", build(tmp_path, LEAKY), status=1, encoding="latin-1")
    (finding,) = found["leaks"]
    assert (finding["variable"], finding["storage"], finding["count"]) == ("packet", "stack", 3)
    assert (finding["sink"]["function"], finding["sink"]["line"]) == ("write", 13)
    assert "kind" in finding["holes"][0]["name"] and "value" in finding["holes"][0]["name"]
    hole = bytes.fromhex(finding["holes"][0]["bytes"]).decode("latin-1")
    assert result.stdout == ("k" + hole + "\xfe" + "\xff" * 7) * 3


def test_the_mend_that_is_offered_works(tmp_path):
    found, _ = leaks(tmp_path, "--", build(tmp_path, LEAKY), status=1)
    mend = found["leaks"][0]["mend"].split(" before")[0]
    leaks(
        tmp_path,
        "--",
        build(tmp_path, LEAKY.replace("packet.kind", mend + "; packet.kind")),
        status=0,
    )


def test_a_named_sink(tmp_path):
    source = LEAKY.replace("write(1,", "digest(1,").replace(
        "int main",
        "long digest(int seed, const void *data, size_t size) { return seed + size; }\nint main",
    )
    program = build(tmp_path, source)
    assert leaks(tmp_path, "--", program, status=0)[0]["leaks"] == []
    found, _ = leaks(tmp_path, "--sink", "digest:2:3", "--", program, status=1)
    assert [found["leaks"][0]["sink"][key] for key in ("function", "caller")] == ["digest", "main"]
    found, _ = leaks(tmp_path, "--sink", "absent:2:3", "--", program, status=0)
    assert any("absent" in gap for gap in found["unwatched"])


@pytest.mark.parametrize("how", ["linked", "opened"])
def test_a_leak_in_a_shared_library(how, tmp_path):
    build(tmp_path, LEAKY.replace("main", "emit"), "-shared", "-fPIC", name="libemit.so")
    if how == "linked":
        program = build(
            tmp_path, "int emit(void); int main(void) { return emit(); }", "./libemit.so"
        )
    else:
        program = build(
            tmp_path,
            """#include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("./libemit.so", RTLD_NOW), "emit"))(); }""",
        )
    assert leaks(tmp_path, "--", program, status=1)[0]["leaks"][0]["type"] == "Packet"


def test_suppressions(tmp_path):
    program = build(tmp_path, LEAKY)
    (tmp_path / "known").write_bytes(b"\xef\xbb\xbf# accepted\r\nsite: source.c:13\r\n")
    for words in (
        ["--suppress", "type:struct Packet"],
        ["--suppress", "function:ma*"],
        ["--suppress", "site:./source.c:13"],
        ["--suppress", f"site:../{tmp_path.name}/source.c"],
        ["--suppressions", "known"],
    ):
        assert len(leaks(tmp_path, *words, "--", program, status=0)[0]["suppressed"]) == 1
    leaks(tmp_path, "--suppress", "site:source.c:14", "--", program, status=1)
    assert "type:GLOB" in error("leaks", "--suppress", "Packet", "--", program)


def test_a_hole_of_bits_is_a_suspect_until_it_is_confirmed(tmp_path):
    source = (
        PRELUDE
        + """struct Flags { unsigned char low : 1; };
    int main(void) { struct Flags flags; flags.low = 1; return write(1, &flags, 1) != 1; }"""
    )
    program = build(tmp_path, source)
    (finding,) = leaks(tmp_path, "--", program, status=0)[0]["leaks"]
    assert finding["verdict"] == "suspect"
    leaks(tmp_path, "--confirm", "--", program, status=1)


def test_the_program_runs_once_as_it_would_alone(tmp_path):
    source = (
        PRELUDE
        + """extern char **environ;
    int main(int count, char **words) {
        fputs("ran\\n", fopen("log", "a"));
        for (char **entry = environ; *entry; entry++) puts(*entry);
        printf("%s %c %d\\n", words[count - 1], getchar(), dup(0));
    }"""
    )
    words = [build(tmp_path, source), "--json", "two words"]
    _, watched = leaks(tmp_path, "--", *words, status=0, input="x")
    assert (tmp_path / "log").read_text() == "ran\n"
    assert watched.stdout == run(*words, input="x", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("ending", "status"), [("return 3;", 3), ("abort();", 128 + signal.SIGABRT)]
)
def test_the_programs_own_failure_is_no_clean_run(ending, status, tmp_path):
    program = build(tmp_path, PRELUDE + f"int main(void) {{ {ending} }}")
    assert leaks(tmp_path, "--", program, status=2)[0]["program_status"] == status


@pytest.mark.parametrize(
    ("source", "flags", "status", "gap"),
    [
        (LEAKY, ["-static"], 2, "static"),
        (LEAKY.replace("write(1, &packet, sizeof packet)", ""), ["-s"], 2, "-g"),
        (LEAKY, ["-g1"], 2, "-g"),
        (
            PRELUDE + "int main(void) { char big[1 << 20]; return read(0, big, 0); }",
            [],
            0,
            "256 KiB",
        ),
        (PRELUDE + "int main(int n) { return read(0, alloca(n << 20), 0); }", [], 0, "alloca"),
        (
            PRELUDE
            + "char pool[1 << 20], *top = pool; void *malloc(size_t n) { return (top += n) - n; }"
            "void free(void *p) {} int main(void) {}",
            [],
            0,
            "custom allocator in place",
        ),
    ],
)
def test_what_was_not_watched_is_said(source, flags, status, gap, tmp_path):
    found, _ = leaks(tmp_path, "--", build(tmp_path, source, *flags), status=status)
    assert any(gap in text for text in found["unwatched"])


def test_a_large_untouched_allocation_is_not_committed(tmp_path):
    source = (
        PRELUDE
        + """#include <sys/resource.h>
    int main(void) { struct rusage use; char *block = malloc(1L << 30); getrusage(RUSAGE_SELF, &use); printf("%ld", use.ru_maxrss); return !block; }"""
    )
    found, result = leaks(tmp_path, "--", build(tmp_path, source), status=0)
    assert int(result.stdout) < 100_000 and any("64 KiB" in gap for gap in found["unwatched"])


@pytest.mark.x86_64
def test_a_clean_real_program(tmp_path):
    script = (
        "import pickle, struct, os; os.write(1, pickle.dumps([struct.pack('bq', 1, -2), 1.5] * 99))"
    )
    found, result = leaks(tmp_path, "--", PYTHON_DBG, "-c", script, status=0)
    assert (
        found["watched"]["functions"] > 1000
        and result.stdout == run(PYTHON_DBG, "-c", script).stdout
    )


def test_the_mend_names_the_object_that_the_holes_were_copied_from(tmp_path):
    source = (
        PRELUDE
        + """struct Packet kept;
    int main(void) { struct Packet fresh; fresh.kind = fresh.value = 1; memcpy(&kept, &fresh, 16); write(1, &kept, 16); }"""
    )
    (finding,) = leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"]
    assert finding["variable"] == "kept" and finding["mend"].startswith("memset(&fresh, ")


def test_each_leak_from_a_signal_handler_is_counted(tmp_path):
    source = (
        PRELUDE
        + """#include <signal.h>
    #include <sys/time.h>
    void emit(int n) { struct Packet packet; packet.kind = 'k'; packet.value = 0; write(1, &packet, 16); }
    int main(void) {
        signal(SIGALRM, emit);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
        for (int i = 0; i < 5000; i++) emit(0);
    }"""
    )
    found, result = leaks(tmp_path, "--", build(tmp_path, source), status=1, encoding="latin-1")
    assert found["leaks"][0]["count"] == len(result.stdout) // 16 > 5000


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_record_that_is_passed_by_value(compiler, tmp_path):
    source = (
        PRELUDE
        + """struct Wide { char kind; long value; short tail; };
    __attribute__((noinline)) void emit(struct Wide copy) { write(1, &copy, sizeof copy); }
    __attribute__((noinline)) void fill(int n) { struct Wide w; w.kind = 1; w.value = n; w.tail = 3; emit(w); }
    int main(int count, char **words) { fill(count); }"""
    )
    found, _ = leaks(tmp_path, "--", build(tmp_path, source, "-O2", compiler=compiler), status=1)
    # On AArch64 clang's debug info does not say that the copy in the frame is `w`.
    is_named = (MACHINE, compiler) != ("aarch64", "clang-19")
    assert [item["type"] for item in found["leaks"]] == ["Wide" if is_named else "(untyped bytes)"]


def test_a_server_that_drops_its_rights(tmp_path):
    """An ordinary user has none to drop, and then runs a plain program."""
    source = LEAKY.replace("packet.kind", "setuid(65534); packet.kind")
    assert leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"][0]["count"] == 3


def test_a_program_that_cannot_reach_us_is_no_clean_run(tmp_path):
    source = LEAKY.replace(
        "packet.kind", "setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}); packet.kind"
    )
    found, _ = leaks(
        tmp_path, "--", build(tmp_path, "#include <sys/resource.h>" + source), status=2
    )
    assert any("no longer reach" in gap for gap in found["unwatched"])


def test_a_run_with_no_gap_lists_none(tmp_path):
    program = build(tmp_path, PRELUDE + 'int main(void) { return system("true"); }')
    assert leaks(tmp_path, "--", program, status=0)[0]["unwatched"] == []


def test_threads_that_leak_at_once_are_all_counted(tmp_path):
    source = (
        PRELUDE
        + """#include <pthread.h>
    struct Small { char kind; int value; };
    void *emit(void *unused) {
        for (int i = 0; i < 1000; i++) { struct Small small; small.kind = 1; small.value = i; write(1, &small, 8); }
        return 0;
    }
    int main(void) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, emit, 0);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
    }"""
    )
    assert leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"][0]["count"] == 4000


def test_a_rule_for_one_caller_hides_no_other(tmp_path):
    source = (
        PRELUDE
        + """void put(const struct Packet *packet) { write(1, packet, sizeof *packet); }
    void known(void) { struct Packet a; a.kind = a.value = 1; put(&a); }
    void fresh(void) { struct Packet b; b.kind = b.value = 1; put(&b); }
    int main(void) { known(); fresh(); }"""
    )
    words = ["--suppress", "function:known", "--", build(tmp_path, source)]
    found, _ = leaks(tmp_path, *words, status=1)
    assert [[item["variable"] for item in found[key]] for key in ("leaks", "suppressed")] == [
        ["b"],
        ["a"],
    ]


MESSAGE = """#include <unistd.h>
#include <memory>
#include <vector>
struct Message { char kind; long value; Message(int n) : kind(n), value(n) {} };
__attribute__((noinline)) void put(const Message &message) { write(1, &message, sizeof message); }
__attribute__((noinline)) void temporary() { put(Message(3)); }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_temporary_is_blamed_on_no_other_variable(level, tmp_path):
    source = (
        MESSAGE
        + """struct Other { char c; long d; };
    int main() { std::vector<Other> others(5); write(1, others.data(), 80); temporary(); }"""
    )
    program = build(tmp_path, source, level, "-stdlib=libc++", compiler="clang++-19")
    said = flat(padlens("leaks", "--", program, status=1).stderr)
    assert "on the stack of temporary()" in said and "others" not in said


def test_a_smart_pointer_does_not_hide_the_type(tmp_path):
    source = (
        MESSAGE
        + "int main() { auto shared = std::make_shared<Message>(1); write(1, shared.get(), 16); }"
    )
    found, _ = leaks(tmp_path, "--", build(tmp_path, source, compiler="g++"), status=1)
    assert found["leaks"][0]["type"] == "Message"


def test_a_library_is_watched_however_often_it_is_opened(tmp_path):
    build(tmp_path, LEAKY.replace("main", "emit"), "-shared", "-fPIC", name="libemit.so")
    source = """#include <dlfcn.h>
    int main(void) {
        for (int i = 0; i < 100; i++) {
            void *library = dlopen("./libemit.so", RTLD_NOW);
            ((int (*)(void))dlsym(library, "emit"))();
            dlclose(library);
        }
    }"""
    assert leaks(tmp_path, "--", build(tmp_path, source), status=1)[0]["leaks"][0]["count"] == 300


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("flags", ["", "-no-pie -fno-pie", "-fstack-clash-protection"])
def test_a_variable_length_array(flags, level, compiler, tmp_path):
    source = (
        PRELUDE
        + """__attribute__((noinline)) void emit(int count) {
        struct Packet some[count];
        some[0].kind = 1, some[0].value = count;
        write(1, some, sizeof *some);
    }
    int main(int count, char **words) { emit(count + 2); }"""
    )
    program = build(tmp_path, source, level, *flags.split(), compiler=compiler)
    assert leaks(tmp_path, "--", program, status=1)[0]["leaks"][0]["type"] == "Packet"


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("flags", ["-O0", "-Os", "-O2", "-O2 -no-pie -fno-pie"])
@pytest.mark.parametrize("sink", ["hash", "calling"])
def test_named_sinks_as_people_write_them(sink, flags, compiler, tmp_path):
    library = """#define KEEP __attribute__((noinline))
    KEEP unsigned long hash(const unsigned char *bytes, unsigned long size) {
        unsigned long sum = 14695981039346656037ul;
        while (size--) sum = (sum ^ *bytes++) * 1099511628211;
        return sum;
    }
    KEEP unsigned long calling(const void *bytes, unsigned long size) { return hash(bytes, size) + 1; }"""
    (tmp_path / "library.c").write_text(library)
    source = (
        PRELUDE
        + f"""unsigned long {sink}(const void *, unsigned long);
    int main(void) {{
        struct Packet packet;
        packet.kind = packet.value = 1;
        {sink}(&packet, sizeof packet);
        printf("%lx", {sink}("text", 4));
    }}"""
    )
    program = build(tmp_path, source, "library.c", *flags.split(), compiler=compiler)
    found, result = leaks(tmp_path, "--sink", f"{sink}:1:2", "--", program, status=1)
    assert found["leaks"][0]["type"] == "Packet" and result.stdout == run(program).stdout


def test_a_named_sink_that_can_take_no_patch_is_no_clean_run(tmp_path):
    source = """
    #ifdef __x86_64__
    asm(".globl odd; .type odd, @function; odd: jmp *%rdx; .size odd, 2; .zero 16");
    #else
    asm(".globl odd; .type odd, %function; odd: br x2; .size odd, 4");
    #endif
    void odd(const char *, long, void (*)(void));
    void nothing(void) {}
    int main(void) { odd("text", 4, nothing); }"""
    found, _ = leaks(tmp_path, "--sink", "odd:1:2", "--", build(tmp_path, source), status=2)
    assert any("calls of odd" in gap for gap in found["unwatched"])


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [(compiler, "-O2 -fstack-clash-protection") for compiler in ("gcc", "clang-19")]
    + [("clang-19", "-Oz")],
)
def test_the_bottom_of_many_large_or_aligned_frames(compiler, flags, tmp_path):
    shapes = [(rows, aligned) for rows in (2, 3000, 5000) for aligned in (8, 16, 64)]
    functions = [
        f"""struct P{n} {{ char kind; long value; }};
        __attribute__((noinline)) void send{n}(void) {{
            _Alignas({aligned}) struct P{n} all[{rows}];
            all[1].kind = all[1].value = 1;  // A probe of the stack may clear the first.
            write(1, all + 1, sizeof *all);
        }}"""
        for n, (rows, aligned) in enumerate(shapes)
    ]
    calls = "".join(f"send{n}();" for n in range(len(shapes)))
    source = f"{PRELUDE}{''.join(functions)} int main(void) {{ {calls} }}"
    found, _ = leaks(
        tmp_path, "--", build(tmp_path, source, *flags.split(), compiler=compiler), status=1
    )
    # At -Oz on AArch64, clang calls shared code in the middle of aligning a frame.
    left_alone = found["watched"]["functions_left_alone"]
    assert left_alone <= (2 if (MACHINE, flags) == ("aarch64", "-Oz") else 0)
    assert sum(item["verdict"] == "leak" for item in found["leaks"]) >= len(shapes) - left_alone
