"""A layout as objects. Offsets count bits from the start of the outermost object."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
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
        return _member_named(self.members, name)


@dataclass(frozen=True)
class Hole:
    """A run of padding bits."""

    bit_offset: int
    bit_size: int
    content: str | None = None
    """For a value: "zero", "unavailable", or what the bits look like."""


def _member_named(members: tuple[Member, ...], name: str) -> Member:
    for member in members:
        if member.name == name:
            return member
    raise KeyError(name)


class Layout:
    """The members, holes and masks of a type or of one value. `str()` gives the table.

    A mask has a byte for each byte of the object. Masks, `data` and `holes` are None for
    objects above 64 KiB, and those of a value are None where there is only a type.
    """

    def __init__(self, report: Callable[[], dict[str, Any]], text: Callable[[], str]) -> None:
        self._report = report
        self._text = text

    @cached_property
    def json(self) -> dict[str, Any]:
        """What `show --json` prints."""
        return self._report()

    @property
    def name(self) -> str:
        return str(self.json["type"])

    @property
    def size(self) -> int:
        return int(self.json["size"])

    @property
    def align(self) -> int:
        return int(self.json["align"])

    @property
    def padding_bits(self) -> int:
        return int(self.json["padding_bits"])

    @property
    def address(self) -> int | None:
        return self.json.get("address")

    @cached_property
    def members(self) -> tuple[Member, ...]:
        return tuple(map(Member.from_json, self.json["members"]))

    @property
    def holes(self) -> tuple[Hole, ...] | None:
        return tuple(Hole(**hole) for hole in self.json["holes"]) if "holes" in self.json else None

    def _bytes(self, key: str) -> bytes | None:
        return bytes.fromhex(self.json[key]) if key in self.json else None

    @property
    def data(self) -> bytes | None:
        return self._bytes("bytes")

    @property
    def padding_mask(self) -> bytes | None:
        return self._bytes("padding_mask")

    @property
    def unknown_mask(self) -> bytes | None:
        return self._bytes("unknown_mask")

    @property
    def unused_mask(self) -> bytes | None:
        return self._bytes("unused_mask")

    @property
    def unavailable_mask(self) -> bytes | None:
        return self._bytes("unavailable_mask")

    def __getitem__(self, name: str) -> Member:
        return _member_named(self.members, name)

    def __str__(self) -> str:
        return self._text()

    def __repr__(self) -> str:
        return f"<padlens.{type(self).__name__} {self.name}, {self.size} bytes>"
