"""The plain values that the API returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .layout import HasMembers


@dataclass(frozen=True)
class Member(HasMembers):
    """A field, base, vtable pointer or array element."""

    name: str
    type: str
    kind: str
    bit_offset: int
    bit_size: int
    value: str | None
    """The text that `layout` shows; None if it is unavailable or there is only a type."""
    members: tuple[Member, ...]
    count: int | None
    stride: int | None

    @staticmethod
    def from_json(node: dict[str, Any]) -> Member:
        return Member(
            node["name"],
            node["type"],
            node["kind"],
            node["bit_offset"],
            node["bit_size"],
            node["value"],
            tuple(map(Member.from_json, node["members"])),
            node.get("count"),
            node.get("stride"),
        )


@dataclass(frozen=True)
class Hole:
    """A run of padding bits."""

    bit_offset: int
    bit_size: int
    content: str | None = None
    """For a value: "zero", "unavailable", or what the bits look like."""
