"""A layout as objects. Offsets count bits from the start of the outermost object."""

from __future__ import annotations

from functools import cached_property

# Importing typing, dataclasses and json takes longer than finding a type, so each waits.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .results import Hole, Member


class HasMembers:
    """Gives `members` by name, and to iterate over."""

    members: tuple[Member, ...]

    def __getitem__(self, name: str) -> Member:
        for member in self.members:
            if member.name == name:
                return member
        raise KeyError(name)

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def __contains__(self, name: str) -> bool:
        return any(member.name == name for member in self.members)


class Layout(HasMembers):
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
    def members(self) -> tuple[Member, ...]:  # type: ignore[override]
        from .results import Member

        return tuple(map(Member.from_json, self.json["members"]))

    @property
    def holes(self) -> tuple[Hole, ...] | None:
        from .results import Hole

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

    def __str__(self) -> str:
        return self._text()

    def __repr__(self) -> str:
        return f"<padlens.{type(self).__name__} {self.name}, {self.size} bytes>"
