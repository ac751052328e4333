"""The check of which folder may include which must be able to fail."""

import pytest
from support import ROOT, run


@pytest.mark.parametrize(
    ("source", "header", "is_allowed"),
    [
        ("value/object.cpp", "target/memory.h", True),
        ("target/memory.cpp", "value/object.h", False),
        ("verbs/diff/diff.cpp", "verbs/scan/scan.h", True),
        ("verbs/diff/diff.cpp", "verbs/scan/records.h", False),
        ("verbs/context.h", "verbs/show/report.h", False),
        ("verbs/show/text.cpp", "verbs/show/report.h", True),
        ("verbs/show/json.cpp", "value/object.h", False),
        ("command/verbs.cpp", "verbs/show/rows.h", False),
        ("model/type.h", "../value/object.h", False),
    ],
)
def test_an_include(source, header, is_allowed, tmp_path):
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include "{header}"\n')
    result = run(ROOT / "scripts/check_includes.py", tmp_path, check=False)
    assert (result.returncode == 0) == is_allowed, result.stderr


def test_two_types_of_one_name(tmp_path):
    for name in ("first.h", "second.h"):
        (tmp_path / name).write_text("struct Piece {\n};\n")
    assert (
        "both define Piece" in run(ROOT / "scripts/check_includes.py", tmp_path, check=False).stderr
    )
