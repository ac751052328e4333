"""GDB's values and types, described to the core."""

from __future__ import annotations

import itertools

import gdb

from .gdb_guard import read_only
from .host import Sketch, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KINDS = {
    gdb.TYPE_CODE_STRUCT: "record",
    gdb.TYPE_CODE_UNION: "record",
    gdb.TYPE_CODE_ARRAY: "array",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_REF: "pointer",
    gdb.TYPE_CODE_RVALUE_REF: "pointer",
    gdb.TYPE_CODE_ENUM: "enum",
    gdb.TYPE_CODE_FLAGS: "integer",
    gdb.TYPE_CODE_INT: "integer",
    gdb.TYPE_CODE_CHAR: "character",
    gdb.TYPE_CODE_BOOL: "bool",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_COMPLEX: "complex",
    gdb.TYPE_CODE_MEMBERPTR: "member pointer",
    gdb.TYPE_CODE_METHODPTR: "member pointer",
}


def field_type(record: Any, name: str) -> Any:
    """The type of a field, also of one in a base or an anonymous member; None if there is none."""
    for field in record.strip_typedefs().fields():
        if field.name == name and not field.is_base_class:
            return field.type
        is_record = _KINDS.get(field.type.strip_typedefs().code) == "record"
        if is_record and (field.is_base_class or not field.name):
            found = field_type(field.type, name)
            if found is not None:
                return found
    return None


def _sketch(declared: Any, pointers_left: int = 1) -> Sketch:
    bare = declared.strip_typedefs().unqualified()
    kind = "character" if bare.name == "char" else _KINDS.get(bare.code, "opaque")
    name = (bare.tag or "") if kind in ("record", "enum") else str(bare)
    alias = declared.name if declared.code == gdb.TYPE_CODE_TYPEDEF else ""
    sketch = Sketch(kind, name, alias, 0 if kind == "opaque" else bare.sizeof)
    if kind in ("integer", "character", "enum"):
        sketch.is_signed = bare.is_signed
    if kind in ("array", "complex") or (kind == "pointer" and pointers_left):
        sketch.inner = _sketch(bare.target(), 0)
    if kind == "record":
        sketch.fields = [
            (field.name, field.bitpos)
            for field in bare.fields()[:32]
            if field.name
            and not field.is_base_class
            and not field.artificial
            and hasattr(field, "bitpos")
        ]
    return sketch


def _printed(value: Any) -> str | None:
    """What a pretty-printer makes of it, if there is one and it works."""
    most_children = 4
    printer = gdb.default_visualizer(value)
    if printer is None:
        return None
    # GDB would print a failure as if it were the value.
    if hasattr(printer, "to_string"):
        printer.to_string()
    if hasattr(printer, "children"):
        list(itertools.islice(printer.children(), most_children))
    is_text = hasattr(printer, "display_hint") and printer.display_hint() == "string"
    text = value.format_string(
        max_elements=200 if is_text else most_children, max_depth=1, pretty_structs=False
    )
    return " ".join(text.split("\n"))


class GdbValue(Value):
    def __init__(self, value: Any, is_snapshot: bool, may_call: bool) -> None:
        """A snapshot, such as `$1`, keeps the bytes it had when it was taken."""
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
        if is_pointer and value.address is None and value.format_string() == "<synthetic pointer>":
            value = value.dereference()
        super().__init__(_sketch(value.type))
        self._value = value
        self._may_call = may_call
        self.address = None if value.address is None else int(value.address)
        # A bit-field has the address of its whole unit, and `p + 1` that of `p`.
        if self.address is None or is_snapshot or self.type.kind not in ("record", "array"):
            self._copy_bytes()

    def _copy_bytes(self) -> None:
        size = self.type.size
        if size == 0:
            return
        try:
            byte = gdb.selected_inferior().architecture().integer_type(8, False)
            cells = self._value.cast(byte.array(size - 1)) if self._value.address is None else None
            if cells is None:
                self._value.fetch_lazy()
                cells = self._value.cast(byte.array(size - 1))
            gone = [cells[index].is_optimized_out for index in range(size)]
            self.data = bytes(0 if gone[index] else int(cells[index]) for index in range(size))
            self.missing = bytes(0xFF * flag for flag in gone)
            if (
                self.address is not None
                and bytes(gdb.selected_inferior().read_memory(self.address, size)) != self.data
            ):
                self.address = None
        except gdb.error:
            self.data = self.missing = b""

    def summarise(self, path: list[str | int], address: int) -> str | None:
        try:
            whole = self._value.dereference() if self.type.kind == "pointer" else self._value
            # By type and address, as GDB's own cast to a dynamic type may land elsewhere.
            found = whole.dynamic_type
            for step in path:
                found = (
                    field_type(found, step)
                    if isinstance(step, str)
                    else found.strip_typedefs().target()
                )
                if found is None:
                    return None
            part = gdb.Value(address).cast(found.pointer()).dereference()
            with read_only(unless=self._may_call):
                return _printed(part)
        except Exception:  # A printer is anyone's code, and may raise anything.
            return None
