"""Every bit of a C or C++ object: members, values and padding.

>>> reply = padlens.open("./server").type("struct Reply")
>>> [(hole.bit_offset, hole.bit_size) for hole in reply.holes]
>>> print(reply.annotate(captured_bytes))
"""

import sys

try:
    from ._core import Error
    from ._core import version as __version__
except ImportError as cause:
    _version = "{}.{}".format(*sys.version_info)
    _python = f"{sys.prefix}/bin/python{_version}"
    raise ImportError(
        f"padlens has no module that loads in Python {_version} ({cause}). In its source folder, "
        f"run: cmake -B build -DPADLENS_PYTHONS={_python} && cmake --build build, "
        "and install again."
    ) from None

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .api import Binary, Layout, Result, Type, inspect, open, run
    from .results import Hole, Member

__all__ = [
    "Binary",
    "Error",
    "Hole",
    "Layout",
    "Member",
    "Result",
    "Type",
    "__version__",
    "inspect",
    "open",
    "run",
]


def __getattr__(name: str) -> object:
    # GDB loads this package at every start and needs none of the API, whose imports are slow.
    if name not in __all__:
        raise AttributeError(f"module 'padlens' has no attribute {name!r}")
    if name in ("Hole", "Member"):
        from . import results

        return getattr(results, name)
    from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
