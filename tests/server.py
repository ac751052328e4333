"""Builds fixtures/programs/server.c with a library that it links and one that it loads."""

import contextlib
import subprocess
from pathlib import Path

from support import FIXTURES, build

LIBRARY = """struct In_{0} {{ char tag; long number; }};
__thread struct In_{0} in_{0};
struct In_{0} global_of_{0} = {{'g', 1}};
void set_in_{0}(long number) {{ in_{0}.number = number; global_of_{0}.number = 5; }}"""


def build_server(folder, *flags, compiler=None):
    for name in ("library", "plugin"):
        source = LIBRARY.format(name)
        build(folder, source, "-shared", "-fPIC", *flags, compiler=compiler, name=f"lib{name}.so")
    linking = ["-pthread", "-L.", "-llibrary", "-Wl,-rpath,$ORIGIN"]
    return build(folder, FIXTURES / "programs/server.c", *flags, *linking, compiler=compiler)


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def states_of(pid):
    """The letter of each thread's state, with "traced" if a tracer holds it."""
    states = set()
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        fields = dict(line.split(":\t", 1) for line in status.read_text().splitlines())
        states |= {fields["State"][0], *(["traced"] if fields["TracerPid"] != "0" else [])}
    return states
