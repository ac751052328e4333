"""The plain values that the API returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Member:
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

    def __getitem__(self, name: str) -> Member:
        return member_named(self.members, name)

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def __contains__(self, name: str) -> bool:
        return any(member.name == name for member in self.members)


@dataclass(frozen=True)
class Hole:
    """A run of padding bits."""

    bit_offset: int
    bit_size: int
    content: str | None = None
    """For a value: "zero", "unavailable", or what the bits look like."""


def member_named(members: tuple[Member, ...], name: str) -> Member:
    for member in members:
        if member.name == name:
            return member
    raise KeyError(name)
