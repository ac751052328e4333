"""A host for one `lldb.SBValue`, so that padlens.inspect needs no plugin."""

from __future__ import annotations

from typing import Any

import lldb

from ._core import Error
from .host import Host, Module, Sketch, Stack, Value

_KINDS = {
    lldb.eTypeClassStruct: "record",
    lldb.eTypeClassClass: "record",
    lldb.eTypeClassUnion: "record",
    lldb.eTypeClassArray: "array",
    lldb.eTypeClassPointer: "pointer",
    lldb.eTypeClassEnumeration: "enum",
}


def _sketch(declared: Any, pointers_left: int = 1) -> Sketch:
    bare = declared.GetCanonicalType().GetUnqualifiedType()
    name, flags = bare.GetName(), bare.GetTypeFlags()
    scalar = "float" if flags & lldb.eTypeIsFloat else "character" if name == "char" else "integer"
    kind = _KINDS.get(bare.GetTypeClass(), scalar if flags & lldb.eTypeIsScalar else "opaque")
    alias = declared.GetUnqualifiedType().GetName() if declared.IsTypedefType() else ""
    sketch = Sketch(kind, name, alias, bare.GetByteSize())
    sketch.is_signed = bool(flags & lldb.eTypeIsSigned)
    if kind == "array":
        sketch.inner = _sketch(bare.GetArrayElementType(), 0)
    elif kind == "pointer" and pointers_left:
        sketch.inner = _sketch(declared.GetPointeeType(), 0)
    elif kind == "record":
        sketch.fields = [(field.name, field.bit_offset) for field in bare.fields[:32] if field.name]
        if name.endswith(")"):
            sketch.name = ""
    return sketch


class LldbHost(Host):
    name = "LLDB"

    def __init__(self, value: Any) -> None:
        if not value.IsValid() or not value.GetType().IsValid():
            raise Error(f"the SBValue is not valid: {value.GetError()}")
        value = value.GetNonSyntheticValue().GetStaticValue()
        self._value = (
            value.Dereference().GetNonSyntheticValue()
            if value.GetType().IsReferenceType()
            else value
        )
        self._target = value.GetTarget()
        self._process = self._target.GetProcess()

    def modules(self) -> list[Module]:
        def describe(module: Any) -> Module:
            text = module.FindSection(".text").GetLoadAddress(self._target)
            build_id = (module.GetUUIDString() or "").replace("-", "").lower()
            return (
                module.file.fullpath,
                build_id,
                None if text == lldb.LLDB_INVALID_ADDRESS else text,
            )

        return [describe(module) for module in self._target.modules]

    def process(self) -> tuple[str, int, str]:
        process = self._process
        if "core" in (process.GetPluginName() or ""):
            return (
                "core",
                0,
                process.GetCoreFile().fullpath or "" if hasattr(process, "GetCoreFile") else "",
            )
        states = {
            lldb.eStateStopped: "stopped",
            lldb.eStateCrashed: "stopped",
            lldb.eStateRunning: "running",
            lldb.eStateExited: "exited",
        }
        return states.get(process.GetState(), "none"), process.GetProcessID(), ""

    def pc(self) -> int | None:
        frame = self._value.GetFrame()
        return int(frame.GetPC()) if frame.IsValid() else None

    def evaluate(self, expression: str, may_call: bool) -> Value:
        value = Value(_sketch(self._value.GetType()))
        address = self._value.GetLoadAddress()
        # For a variable in a register, that is the register's content.
        if (self._value.GetLocation() or "").lstrip("0x") == f"{address:x}".lstrip("0"):
            value.address = address
        else:
            data = self._value.GetData()
            value.data = data.ReadRawData(lldb.SBError(), 0, data.GetByteSize()) or b""
            value.may_hide_missing = (
                value.type.kind in ("record", "array")
                and self._value.GetValueType() != lldb.eValueTypeConstResult
            )
        return value

    def read(self, address: int, size: int) -> bytes:
        return self._process.ReadMemory(address, size, lldb.SBError()) or b""

    def stacks(self, most_frames: int) -> list[Stack]:
        return [
            (thread.idx, thread.GetFrameAtIndex(0).GetSP(), []) for thread in self._process.threads
        ]
