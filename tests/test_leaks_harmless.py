"""A correct program does under `leaks` just what it does alone."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from leaky import PRELUDE
from support import FIXTURES, MACHINE, PADLENS, build, case_in_file, run

HARMLESS = FIXTURES / "harmless"
CASES = json.loads((HARMLESS / "cases.json").read_text())


def watch(folder, *words, **options):
    path = folder / "report.json"
    result = run(
        PADLENS, "leaks", "--json", "--output", path, *words, cwd=folder, check=False, **options
    )
    return json.loads(path.read_text()), result


@pytest.mark.parametrize(
    "case", [case_in_file(case) for case in CASES], ids=lambda case: case["build"]
)
def test_the_same_output_and_status(case, tmp_path):
    shutil.copytree(HARMLESS, tmp_path, dirs_exist_ok=True)
    run("sh", "-c", case["build"], cwd=tmp_path)
    environment = case.get("environment")
    alone = run("./a.out", cwd=tmp_path, env=environment)
    options = case.get("options", "").split()
    found, watched = watch(tmp_path, *options, "--", "./a.out", env=environment)
    assert (watched.stdout, found["program_status"]) == (alone.stdout, 0)
    assert not options or not any(options[1].split(":")[0] in gap for gap in found["unwatched"])


def same_as_alone(folder, source, *flags, compiler="gcc", words=()):
    program = build(folder, PRELUDE + source, *flags, compiler=compiler)
    found, watched = watch(folder, *words, "--", program, start_new_session=True)
    assert (watched.stdout, found["program_status"]) == (
        run(program, start_new_session=True).stdout,
        0,
    )
    return found


@pytest.mark.aarch64
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-O2 -mbranch-protection=standard -fstack-clash-protection"]
)
def test_a_stub_keeps_each_register_and_can_be_unwound(flags, compiler, tmp_path):
    program = build(tmp_path, HARMLESS / "stepped_aarch64.c", *flags.split(), compiler=compiler)
    assert run(program).stdout == "0 stubs, 0 changed, 0 cut\n"
    found, watched = watch(tmp_path, "--sink", "use:1:2", "--", program)
    stubs, rest = watched.stdout.split(" ", 1)
    assert int(stubs) >= 10 and rest == "stubs, 0 changed, 0 cut\n"
    assert not any("left alone" in gap for gap in found["unwatched"])


@pytest.mark.x86_64
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_instruction_of_a_stub_can_be_unwound(level, compiler, tmp_path):
    """The trap flag raises a signal after each instruction, as a profiler might after any."""
    source = """#include <execinfo.h>
    #include <signal.h>
    #define KEEP __attribute__((noinline))
    void *outermost; int cut;
    void *last_frame(void) { void *calls[64]; return calls[backtrace(calls, 64) - 1]; }
    void on_trap(int signal) { cut += last_frame() != outermost; }
    KEEP void use(void *bytes, size_t size) { asm volatile("" :: "r"(bytes), "r"(size * 100003) : "memory"); }
    KEEP void small(void) { struct Packet one; use(&one, 0); asm(""); }
    KEEP void large(void) { struct Packet many[20]; use(many, 0); asm(""); }
    KEEP void variable(int count) { struct Packet some[count]; use(some, 0); asm(""); }
    KEEP void aligned(void) { _Alignas(64) struct Packet one; use(&one, 0); asm(""); }
    KEEP void traced(int count) { small(); large(); variable(count); aligned(); asm(""); }
    int main(int count, char **words) {
        signal(SIGTRAP, on_trap);
        outermost = last_frame();
        trace(1); traced(count + 2); trace(0);
        printf("%d cut\\n", cut);
    }"""
    switch = """asm("trace: .cfi_startproc; pushf; .cfi_adjust_cfa_offset 8; mov %dil, 1(%rsp);"
                    "popf; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc"); void trace(int);
    """
    found = same_as_alone(
        tmp_path, switch + source, level, compiler=compiler, words=["--sink", "use:1:2"]
    )
    assert found["watched"]["functions"] >= 5 and found["watched"]["sink_calls"] == 4


FILTERED = """#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(SYS_write),
                              ALLOW(SYS_exit_group), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
struct sock_fprog filter = {6, steps};
int main(void) {
    struct Packet packet, *other = malloc(sizeof *other);
    int sink = fileno(fopen("/dev/null", "w"));
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (ENTER) return 1;
    packet.kind = other->kind = 1;
    write(sink, &packet, 16), write(sink, other, 16), write(1, "done", 4);
}"""


@pytest.mark.parametrize(
    "call",
    [
        "prctl(PR_SET_SECCOMP, 2, &filter)",
        "syscall(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_TSYNC, &filter)",
    ],
)
def test_a_sandbox_ends_the_watching_and_not_the_program(call, tmp_path):
    found = same_as_alone(tmp_path, FILTERED.replace("ENTER", call))
    assert any("sandbox" in gap for gap in found["unwatched"])


def test_a_device_that_never_reads_its_buffer(tmp_path):
    source = """#include <sys/mman.h>
    int main(void) {
        int sink = fileno(fopen("/dev/null", "w"));
        char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        printf("%zd ", write(sink, page, 9));
        munmap(page, 4096);
        printf("%zd", write(sink, page, 9));
    }"""
    same_as_alone(tmp_path, source)


def test_an_allocator_whose_calloc_counts_on_fresh_pages(tmp_path):
    allocator = """#include <stddef.h>
    static _Alignas(16) char pool[1 << 22]; static size_t top;
    void *malloc(size_t n) { n = (n + 15) & ~15; return pool + (top += n) - n; }
    void *calloc(size_t a, size_t b) { return malloc(a * b); }
    void free(void *p) {}"""
    library = build(tmp_path, allocator, "-shared", "-fPIC", "-fno-builtin", name="libbump.so")
    same_as_alone(tmp_path, 'int main(void) { printf("%ld", *(long *)calloc(1, 8)); }', library)


def test_a_stack_that_ends_in_garbage(tmp_path):
    """A hand-made coroutine has no proper outermost frame."""
    source = """_Alignas(16) long stack[4096];
    void body(void) { write(1, "hello", 5); _exit(0); }
    int main(void) {
        for (int i = 0; i < 4096; i++) stack[i] = 0x1234;
    #ifdef __x86_64__
        asm volatile("mov %0, %%rsp; jmp body" :: "r"(stack + 4001));
    #else
        asm volatile("mov sp, %0; mov x29, %1; mov x30, %1; b body" :: "r"(stack + 4000), "r"(0x1234L));
    #endif
    }"""
    same_as_alone(tmp_path, source)


def test_a_c_program_that_opens_and_closes_a_cxx_library(tmp_path):
    plugin = '#include <iostream>\nextern "C" void say() { std::cout.write("hi", 2).flush(); }'
    library = build(
        tmp_path, plugin, "-shared", "-fPIC", "-stdlib=libc++", compiler="clang++-19", name="say.so"
    )
    source = f"""#include <dlfcn.h>
    int main(void) {{
        for (int i = 0; i < 3; i++) {{
            void *library = dlopen("{library}", RTLD_NOW);
            ((void (*)(void))dlsym(library, "say"))();
            dlclose(library);
        }}
    }}"""
    assert same_as_alone(tmp_path, source)["watched"]["sink_calls"] >= 3


COUNTING = """#include <signal.h>
volatile int count;
void note(int signal) { count++; }
int main(int argc, char **words) {
    signal(atoi(words[1]), note);
    write(1, "ready\\n", 6);
    while (!count) usleep(1000);
    usleep(300000);
    printf("%d", count);
}"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGRTMIN])
def test_a_signal_arrives_once(number, send, tmp_path):
    command = [PADLENS, "leaks", "--", build(tmp_path, PRELUDE + COUNTING), str(int(number))]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
    assert process.stdout.readline() == b"ready\n"
    send(process.pid, number)
    assert (process.communicate(timeout=20)[0], process.returncode) == (b"1", 0)


def test_the_users_preloaded_library_is_kept(tmp_path):
    library = build(tmp_path, "int getuid(void) { return 77; }", "-shared", name="lib77.so")
    program = build(
        tmp_path, PRELUDE + 'int main(void) { printf("%d %s", getuid(), getenv("LD_PRELOAD")); }'
    )
    _, watched = watch(tmp_path, "--", program, env={"LD_PRELOAD": str(library)})
    assert watched.stdout == f"77 {library}"


@pytest.mark.parametrize("preload", [{}, {"LD_PRELOAD": "libm.so.6"}])
def test_the_auxiliary_vector_still_follows_the_environment(preload, tmp_path):
    source = """#include <elf.h>
    int main(int count, char **words) {
        char **word = words + count + 1;
        while (*word++) {}
        for (Elf64_auxv_t *entry = (void *)word; entry->a_type != AT_NULL; entry++)
            if (entry->a_type == AT_PAGESZ) printf("%lu", entry->a_un.a_val);
    }"""
    _, watched = watch(tmp_path, "--", build(tmp_path, PRELUDE + source), env=preload)
    assert int(watched.stdout) == os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("flags", [[], ["-no-pie"]])
@pytest.mark.parametrize("how", ["MAP_FIXED", "MAP_FIXED_NOREPLACE", "0"])
def test_slots_give_way_to_the_programs_own_mapping(how, flags, tmp_path):
    """It maps over each read-only anonymous range. Alone, it has none."""
    source = """#include <sys/mman.h>
    long sum(void) { struct Packet many[3]; memset(many, 0, sizeof many); return many[1].value; }
    int main(void) {
        struct Packet one;
        char line[512];
        unsigned long start, end, inode, taken = 0, failed = 0;
        char rights[8];
        for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
            sscanf(line, "%lx-%lx %s %*s %*s %lu", &start, &end, rights, &inode);
            if (inode || strcmp(rights, RIGHTS) || strchr(line, '[')) continue;
            taken++;
            failed += mmap((void *)start, end - start, 3, MAP_PRIVATE | MAP_ANONYMOUS | HOW, -1, 0) != (void *)start;
        }
        printf("%d %lu %ld", taken > 0, failed, sum());
    }"""
    rights = "r--p" if MACHINE == "x86_64" else "r-xp"
    program = build(tmp_path, PRELUDE + source, f"-DHOW={how}", f'-DRIGHTS="{rights}"', *flags)
    found, watched = watch(tmp_path, "--", program)
    assert watched.stdout == "1 0 0" and any("mapped memory" in gap for gap in found["unwatched"])


def test_the_break_can_pass_the_slots(tmp_path):
    source = """int main(void) {
        struct Packet one;
        int failed = 0;
        memset(&one, 0, sizeof one);
        for (int i = 0; i < 20; i++) failed += sbrk(200 << 20) == (void *)-1;
        printf("%d", failed);
    }"""
    same_as_alone(tmp_path, source, "-no-pie")


def test_a_guard_page_in_the_heap(tmp_path):
    source = """#include <sys/mman.h>
    int main(void) {
        int ends[2];
        char *page = aligned_alloc(4096, 4096);
        pipe(ends);
        printf("%zd ", write(ends[1], page, 1));
        mprotect(page, 4096, PROT_NONE);
        printf("%zd", write(ends[1], page, 1));
    }"""
    same_as_alone(tmp_path, source)


def test_job_control_stops_and_continues_both(tmp_path):
    command = [
        PADLENS,
        "leaks",
        "--",
        build(tmp_path, PRELUDE + COUNTING),
        str(int(signal.SIGCONT)),
    ]
    # In a new session the group would be an orphan, which the kernel does not stop.
    process = subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0)
    assert process.stdout.readline() == b"ready\n"
    os.kill(process.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    os.kill(process.pid, signal.SIGCONT)
    assert process.communicate(timeout=20)[0] == b"1"


@pytest.mark.parametrize(
    "call",
    [
        "munmap(low, 0xa0000000)",
        "mremap(mmap(low, 4096, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096, 0xa0000000, 0) != low",
        "setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20}) || !malloc(32 << 20)",
    ],
)
def test_the_address_space_is_the_programs_own(call, tmp_path):
    source = f"""#include <sys/mman.h>
    #include <sys/resource.h>
    long sum(void) {{ struct Packet many[3]; memset(many, 0, sizeof many); return many[1].value; }}
    int main(void) {{ void *low = (void *)0x60000000; int failed = {call}; printf("%d %ld", failed, sum()); }}"""
    same_as_alone(tmp_path, source, "-no-pie", "-D_GNU_SOURCE")
