"""Fetches real programs as Debian source packages, and builds them with debug info."""

from __future__ import annotations

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".deps/trials"
JOBS = f"-j{os.cpu_count()}"


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    level: str

    @property
    def cxx_compiler(self) -> str:
        return {"gcc": "g++", "clang-19": "clang++-19"}[self.compiler]

    def __str__(self) -> str:
        return self.compiler + self.level


TOOLCHAINS = [
    Toolchain(compiler, level)
    for level in ("-O2", "-O0", "-Os")
    for compiler in ("gcc", "clang-19")
]

# What builds each source package, in a copy of its tree. CC, CXX and their flags are set.
_RECIPES = {
    "libuv1": f"cmake -B out && make -C out {JOBS} uv_run_tests_a",
    "leveldb": "cmake -B out -DLEVELDB_BUILD_TESTS=OFF -DLEVELDB_BUILD_BENCHMARKS=OFF"
    f" && make -C out {JOBS} leveldb",
    "git": f'make {JOBS} CC="$CC" CFLAGS="$CFLAGS" NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_OPENSSL=1'
    " NO_PERL=1 NO_PYTHON=1 NO_TCLTK=1",
    "python3.11": f"./configure OPT=-fwrapv --without-ensurepip && make {JOBS}",
    "ninja-build": f"cmake -B out -DBUILD_TESTING=OFF && make -C out {JOBS} ninja",
    "lua5.4": """echo '#define DEB_HOST_MULTIARCH "any"' > src/lua5.4-deb-multiarch.h"""
    " && $CC $CFLAGS -DLUA_USE_POSIX $(ls src/*.c | grep -v luac) -lm -o lua",
    "libxml2": "touch aclocal.m4 configure config.h.in $(find . -name Makefile.in)"
    " && ./configure --disable-shared --without-python --without-lzma --without-zlib"
    f" && make {JOBS} xmllint",
    # One server uses glibc's malloc. The other has jemalloc, and the recorder of blocks around it.
    "redis": 'export CFLAGS="$CFLAGS -fpermissive" '
    " && patch -R -p1 < debian/patches/0004-Add-support-for-USE_SYSTEM_JEMALLOC-flag.patch"
    " && sed -i 's/--with-lg-quantum=3/& --disable-cxx/' deps/Makefile"
    f" && make -C src {JOBS} MALLOC=libc redis-server redis-cli"
    " && mv src/redis-server redis-glibc && mv src/redis-cli . && make distclean"
    f" && $CC -O2 -DJEMALLOC -c {ROOT}/fixtures/heaps/recorder.c"
    f" && make -C src {JOBS} MALLOC=jemalloc redis-server REDIS_LDFLAGS=$PWD/recorder.o\\ "
    "-Wl,--wrap=je_malloc,--wrap=je_calloc,--wrap=je_realloc,--wrap=je_free"
    " && mv src/redis-server redis-jemalloc",
}


def run_script(script: str, folder: Path, environment: dict[str, str] | None = None) -> None:
    log = folder / "trial.log"
    with log.open("a") as output:
        result = subprocess.run(
            script,
            shell=True,
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=output,
        )
    if result.returncode != 0:
        raise SystemExit(f"`{script}` failed. See {log}.")


def _apt_options(suite: str) -> str:
    """Lists source packages in a folder of our own, so that the machine's settings stay."""
    sources = FOLDER / f"{suite}.list"
    options = (
        f"-o Dir::Etc::SourceList={sources} -o Dir::Etc::SourceParts=-"
        f" -o Dir::State::Lists={FOLDER}/lists-{suite} -o Dir::Cache={FOLDER}/lists-{suite}"
    )
    if not sources.exists():
        (FOLDER / f"lists-{suite}/partial").mkdir(parents=True, exist_ok=True)
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm"]
        mirror = subprocess.check_output([*query, "Origin: Debian"], text=True).split()[0]
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        sources.write_text(f"deb-src [signed-by={keyring}] {mirror} {suite} main\n")
        run_script(f"apt-get update {options}", FOLDER)
    return options


def source_tree(package: str, suite: str = "bookworm") -> Path:
    tree = FOLDER / (package if suite == "bookworm" else f"{package}-{suite}") / "source"
    if not tree.exists():
        options = _apt_options(suite)
        tree.parent.mkdir(exist_ok=True)
        run_script(f"apt-get source --download-only {options} {package}", tree.parent)
        run_script("dpkg-source -x *.dsc source", tree.parent)
    return tree


def built(package: str, toolchain: Toolchain) -> Path:
    """The tree of this build. It is kept for later runs."""
    tree = FOLDER / package / str(toolchain)
    if not (tree / "trial.built").exists():
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(source_tree(package), tree, symlinks=True)
        flags = f"-g {toolchain.level}"
        compilers = {"CC": toolchain.compiler, "CXX": toolchain.cxx_compiler}
        # These sources are older than C23 and CMake 4.
        run_script(
            _RECIPES[package],
            tree,
            compilers
            | {
                "CFLAGS": f"{flags} -std=gnu17",
                "CXXFLAGS": flags,
                "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
            },
        )
        (tree / "trial.built").touch()
    return tree
