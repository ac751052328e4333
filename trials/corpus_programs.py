"""The corpus: real programs from Debian 12, how each is built, and what each is run on.

The types that a workload allows are model-labelled, from the program's source. Valgrind's
verdicts are measured, and are kept in fixtures/corpus/valgrind.json.

Needs these Debian packages: bison, dpkg-dev, flex, g++-12, libgdbm-dev, libncurses-dev,
libsquid-dev, make, time and valgrind.
"""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, run_script, source_tree

FOLDER = ROOT / ".deps/corpus"


@dataclass(frozen=True)
class Program:
    package: str
    level: str
    # Run in a copy of the package's tree. CC, CXX and their flags are set.
    recipe: str


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    # A path in the built tree, then arguments. $TREE stands for that tree.
    command: str
    # A shell script that fills the empty working folder. The file `input` is standard input.
    prepare: str = ""
    # Another program that `prepare` needs. Both trees are on PATH.
    helper: str = ""
    # Globs for the records that hold the unset bytes, or for the scalars where no record does.
    # An array counts as its elements, and untyped bytes are always allowed.
    types: tuple[str, ...] = ()
    # Kept for measuring accuracy: padlens is not tuned on these.
    held_out: bool = False
    # Long enough to be timed.
    long: bool = False


_MAKE = 'make -j1 CC="$CC" CFLAGS="$CFLAGS"'

PROGRAMS = {
    "arc": Program("arc", "-O2", 'make -j1 CC="$CC" OPT="$CFLAGS" arc'),
    "bzip2": Program("bzip2", "-O2", f"{_MAKE} bzip2"),
    "cmph": Program(
        "cmph",
        "-O2",
        "cd src && touch config.h && $CC -I. $CFLAGS -DVERSION='\"2\"' -o cmph $(ls *.c"
        " | grep -vE 'bm_numbers|_gen_|hashtree|buffer_manage.c|benchmark|sdbm|djb2|fnv') -lm",
    ),
    "cscope": Program("cscope", "-O2", "./configure && make -j1 -C src cscope"),
    "daligner": Program("daligner", "-O0", f"{_MAKE} daligner LAsort LAmerge"),
    "dazzdb": Program("dazzdb", "-O2", f"{_MAKE} fasta2DB fasta2DAM rangen simulator"),
    "dosfstools": Program("dosfstools", "-O2", "./configure && make -j1 -C src mkfs.fat"),
    "gdbm": Program(
        "gdbm",
        "-O0",
        "./configure --disable-shared --disable-nls --without-readline"
        " && make -j1 -C src && make -j1 -C tests gtload",
    ),
    "glimmer": Program(
        "tigr-glimmer",
        "-O0",
        "cd src && $CXX $CXXFLAGS -ICommon -IICM -o build-icm ICM/build-icm.cc ICM/icm.cc"
        " Common/delcher.cc Common/fasta.cc Common/gene.cc",
    ),
    "hmmer2": Program(
        "hmmer2", "-O0", "./configure && CPATH=/usr/include/biosquid make -j1 -C src hmmconvert"
    ),
    "initdeck": Program(
        "bsdgames",
        "-O0",
        "cd monop && $CC $CFLAGS '-D__COPYRIGHT(x)=' '-D__RCSID(x)=' -include stdint.h"
        " -include arpa/inet.h -o initdeck initdeck.c",
    ),
    "ispell": Program(
        "ispell",
        "-O2",
        'cp local.h.linux local.h && printf \'#undef CC\\n#define CC "%s"\\n'
        '#define CFLAGS "%s"\\n\' "$CC" "$CFLAGS" >> local.h && make -j1 config.sh buildhash',
    ),
    "lmdb": Program(
        "lmdb", "-O2", 'make -j1 -C libraries/liblmdb CC="$CC" OPT="$CFLAGS" liblmdb.a mdb_load'
    ),
    "lz4": Program("lz4", "-O0", f"{_MAKE} -C programs lz4"),
    # The example seeds its points from the clock.
    "nanoflann": Program(
        "nanoflann",
        "-O2",
        "sed -i 's/time(nullptr)/1/' examples/saveload_example.cpp"
        " && $CXX $CXXFLAGS -Iinclude -o saveload examples/saveload_example.cpp",
    ),
    "ncompress": Program("ncompress", "-O2", f"{_MAKE} compress"),
    "phalanx": Program("phalanx", "-O0", f"{_MAKE} LDFLAGS="),
    "pwgen": Program("pwgen", "-O0", "./configure && make -j1 pwgen"),
    "qdbm": Program(
        "qdbm", "-O0", "./configure && $CC $CFLAGS -I. -o dpmgr dpmgr.c depot.c cabin.c myconf.c"
    ),
    "sjeng": Program(
        "sjeng",
        "-O2",
        "./configure && $CC $CFLAGS -fcommon -DHAVE_CONFIG_H -I. -o sjeng"
        " $(ls *.c | grep -v blob2) -lgdbm -lm",
    ),
    "strfile": Program("fortune-mod", "-O0", "$CC $CFLAGS -o strfile util/strfile.c"),
    "tinycdb": Program("tinycdb", "-O2", f"{_MAKE} cdb"),
}

_NUMBERS = "seq 20000 > input"
_PAIRS = "seq 600 | paste - - > input"

# Simulates reads from a random genome, with dazzdb's tools.
_READS = (
    "rangen 0.01 -r1 > genome.fasta; fasta2DAM genome genome.fasta;"
    " simulator genome -c3 -m3000 -s500 -x2000 -r1 > reads.fasta"
)

# phalanx divides by zero on a book of fewer than 30 positions.
_GAME = """cat > input <<END
[Event "x"]
[Result "1-0"]

1. a3 a6 2. b3 b6 3. c3 c6 4. d3 d6 5. e3 e6 6. f3 f6 7. g3 g6 8. h3 h6 9. a4 a5 10. b4 b5
11. c4 c5 12. d4 d5 13. e4 e5 14. f4 f5 15. g4 g5 16. h4 h5 17. Nc3 Nc6 18. Nf3 Nf6 1-0

END"""

# Any waiting input but a dot ends sjeng's search before it has learnt anything.
_SEARCH = r"(printf '%s\n' xboard new easy 'st 100' 'sd 4' go; yes . | head -50; echo quit) > input"

_LEAKING = [
    Workload(
        "arc",
        "arc",
        "arc a numbers.arc numbers",
        "seq 5000 > numbers; touch -d 2000-01-01 numbers",
        types=("heads",),
    ),
    Workload(
        "cscope",
        "cscope",
        "src/cscope -b -q -k invlib.c",
        'cp "$TREE/src/invlib.c" .',
        types=("PARAM", "POSTING", "char"),
    ),
    Workload(
        "daligner",
        "daligner",
        "daligner -T1 -P. reads reads",
        f"{_READS}; fasta2DB reads reads.fasta",
        helper="dazzdb",
        types=("Overlap",),
        held_out=True,
    ),
    Workload(
        "dazzdb", "dazzdb", "fasta2DB reads reads.fasta", _READS, types=("DAZZ_DB", "DAZZ_READ")
    ),
    Workload(
        "hmmer2",
        "hmmer2",
        "src/hmmconvert -b $TREE/tutorial/rrm.hmm rrm.bin",
        types=("char", "int", "float"),
        held_out=True,
    ),
    Workload(
        "initdeck", "initdeck", "monop/initdeck $TREE/monop/cards.inp cards.pck", types=("int",)
    ),
    Workload("nanoflann", "nanoflann", "saveload", types=("Node", "nanoflann::*::Node")),
    Workload("phalanx", "phalanx", "phalanx bcreate", _GAME, types=("tb",), held_out=True),
    Workload("sjeng", "sjeng", "sjeng", _SEARCH, types=("LearnType",), held_out=True),
]

_CMPH = "src/cmph -g -s 1 -a chd -m keys.mph keys"

_CLEAN = [
    Workload("bzip2", "bzip2", "bzip2", _NUMBERS),
    Workload("cmph", "cmph", _CMPH, "seq 1000 > keys"),
    Workload("dosfstools", "dosfstools", "src/mkfs.fat --invariant -C image 1440", held_out=True),
    Workload("gdbm", "gdbm", "tests/gtload -nommap keys.db", _PAIRS),
    Workload(
        "glimmer",
        "glimmer",
        "src/build-icm -d 3 model.icm",
        "(echo '>one'; seq 2000 | tr 0-9 acgtacgtac) > input",
    ),
    Workload(
        "ispell",
        "ispell",
        "buildhash -s words $TREE/languages/english/english.aff words.hash",
        'head -500 "$TREE/languages/english/english.0" > words',
    ),
    Workload(
        "lmdb", "lmdb", "libraries/liblmdb/mdb_load -T -n keys.db", "seq 600 > input", held_out=True
    ),
    Workload("lz4", "lz4", "programs/lz4 -c", _NUMBERS),
    Workload("ncompress", "ncompress", "compress -c", _NUMBERS),
    Workload("pwgen", "pwgen", "pwgen -s -y -H $TREE/pwgen.c 40 20", held_out=True),
    Workload("qdbm", "qdbm", "dpmgr put keys.db key value", "dpmgr create keys.db"),
    Workload("strfile", "strfile", "strfile -s $TREE/datfiles/fortunes fortunes.dat"),
    Workload("tinycdb", "tinycdb", "cdb -c -m keys.cdb", _PAIRS, held_out=True),
    Workload("bzip2-long", "bzip2", "bzip2", "seq 850000 > input", long=True),
    Workload("cmph-long", "cmph", _CMPH, "seq 500000 > keys", long=True),
    Workload("lz4-long", "lz4", "programs/lz4 -c", "seq 1500000 > input", long=True),
]

WORKLOADS = _LEAKING + _CLEAN


def built(name: str) -> Path:
    """The tree of this program's build. It is kept for later runs."""
    program = PROGRAMS[name]
    tree = FOLDER / name
    stamp = tree / "corpus.built"
    if not stamp.exists() or stamp.read_text() != repr(program):
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(source_tree(program.package), tree, symlinks=True)
        # GCC 12 still accepts this old code, and Valgrind 3.19 reads all of DWARF 4.
        flags = f"-g -gdwarf-4 {program.level}"
        compilers = {"CC": "gcc-12", "CXX": "g++-12"}
        run_script(program.recipe, tree, compilers | {"CFLAGS": flags, "CXXFLAGS": flags})
        stamp.write_text(repr(program))
    return tree
