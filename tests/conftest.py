import os
import sys

import pytest
from support import FIXTURES, MACHINE, PACKAGE_PARENT, build

sys.path.insert(0, str(PACKAGE_PARENT))


def pytest_collection_modifyitems(items):
    """A test that is marked with a processor needs its instructions, or files or tools for it."""
    other = "aarch64" if MACHINE == "x86_64" else "x86_64"
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Debuggers load plugins and init files from HOME by themselves."""
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    for name in (
        "COLUMNS",
        "NO_COLOR",
        "PADLENS_LLDB",
        "PADLENS_GDB",
        "DEBUGINFOD_URLS",
        "LD_PRELOAD",
    ):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def values_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("values"), FIXTURES / "programs/values.c", "-pthread")


@pytest.fixture(scope="session")
def classes_program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("classes"), FIXTURES / "programs/classes.cpp")
