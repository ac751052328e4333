"""A layout as objects. Offsets count bits from the start of the outermost object."""

from __future__ import annotations

from .results import HasMembers, Hole, Member

# Importing typing and json takes longer than finding a type, so each waits.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def parse(text: str) -> dict[str, Any]:
    import json

    return dict(json.loads(text))


class Layout(HasMembers):
    """The members, holes and masks of a type or of one value. `str()` gives the table.

    A mask has a byte for each byte of the object. Masks, `data` and `holes` are None for
    objects above 64 KiB, and those of a value are None where there is only a type.
    """

    _json: dict[str, Any] | None = None
    _members: tuple[Member, ...] | None = None

    def __init__(self, report: Callable[[], dict[str, Any]], text: Callable[[], str]) -> None:
        self._report = report
        self._text = text

    @property
    def json(self) -> dict[str, Any]:
        """What `show --json` prints."""
        if self._json is None:
            self._json = self._report()
        return self._json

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

    @property
    def members(self) -> tuple[Member, ...]:
        if self._members is None:
            self._members = tuple(map(Member, self.json["members"]))
        return self._members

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

    def __str__(self) -> str:
        return self._text()

    def __repr__(self) -> str:
        return f"<padlens.{type(self).__name__} {self.name}, {self.size} bytes>"
