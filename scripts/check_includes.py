#!/usr/bin/python3
"""Checks which file of core/ may include which, and that no two headers define one name.

docs/architecture.md gives the reasons for the first. Two types of one name compile, and the linker
then gives one of them the other's code.
"""

import re
import sys
from pathlib import Path, PurePath

LAYERS = ["support", "model", "abi", "sources", "target", "value", "output", "verbs", "command"]
PRINTERS = {"text", "json", "html", "grid"}
PRINTERS_MAY_USE = {"support", "model", "output"}


def verb_of(path: PurePath) -> str | None:
    return path.parts[1] if path.parts[0] == "verbs" and len(path.parts) > 2 else None


def objection(source: PurePath, header: PurePath) -> str | None:
    """Both paths are relative to core/."""
    if header.parts[0] not in LAYERS:
        is_outside = header.name in ("protocol.h", "page_template.h")
        return None if is_outside else "a header is named by its path from core/"
    if LAYERS.index(header.parts[0]) > LAYERS.index(source.parts[0]):
        return f"{source.parts[0]}/ lies below {header.parts[0]}/"
    verb, other = verb_of(source), verb_of(header)
    if other and other != verb:
        if source.parts[0] == "verbs" and not verb:
            return "what all verbs share cannot depend on one of them"
        if header.parts[2:] not in ((f"{other}.h",), ("report.h",)):
            return f"only {other}.h and report.h are for use outside that verb"
    if verb and source.stem in PRINTERS and header.parts[0] not in PRINTERS_MAY_USE:
        is_own = other == verb and header.name in ("report.h", "text.h")
        return None if is_own else "a printer has only its report, model/, output/ and support/"
    return None


def objections(core: Path) -> list[str]:
    found = []
    for path in sorted([*core.rglob("*.h"), *core.rglob("*.cpp")]):
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            if reason := objection(path.relative_to(core), PurePath(header)):
                found.append(f"{path} includes {header}, but {reason}.")
    return found


def name_clashes(core: Path) -> list[str]:
    homes: dict[tuple[str, ...], Path] = {}
    definition = re.compile(r"^(?:struct|class|enum class) (\w+)[^;{\n]*\{", re.MULTILINE)
    clashes = []
    for path in sorted(core.rglob("*.h")):
        text = path.read_text()
        scope = re.findall(r"^namespace ([\w:]+) \{", text, re.MULTILINE)[:1]
        for name in definition.findall(text):
            if (home := homes.setdefault((*scope, name), path)) != path:
                clashes.append(f"{home} and {path} both define {name}.")
    return clashes


if __name__ == "__main__":
    core = Path(sys.argv[1])
    sys.exit("\n".join(objections(core) + name_clashes(core)) or None)
