"""The plain values that the API returns."""

from __future__ import annotations

# Importing typing or dataclasses takes longer than reading a value from a core.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class HasMembers:
    """Gives `members` by name, and to iterate over."""

    __slots__ = ()

    @property
    def members(self) -> tuple[Member, ...]:
        raise NotImplementedError

    def __getitem__(self, name: str) -> Member:
        for member in self.members:
            if member.name == name:
                return member
        raise KeyError(name)

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def __contains__(self, name: str) -> bool:
        return any(member.name == name for member in self.members)


class _Fields:
    """Is compared, hashed and printed by the attributes that `__match_args__` names."""

    __slots__ = ()
    __match_args__: tuple[str, ...] = ()

    def _fields(self) -> tuple[tuple[str, object], ...]:
        return tuple((name, getattr(self, name)) for name in self.__match_args__)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Fields) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields())
        return f"{type(self).__name__}({fields})"


class Member(_Fields, HasMembers):
    """A field, base, vtable pointer or array element. It is a view of a node of the JSON."""

    __slots__ = ("_node",)
    __match_args__ = (
        "name",
        "type",
        "kind",
        "bit_offset",
        "bit_size",
        "value",
        "members",
        "count",
        "stride",
    )

    def __init__(self, node: dict[str, Any]) -> None:
        self._node = node

    @property
    def name(self) -> str:
        return str(self._node["name"])

    @property
    def type(self) -> str:
        return str(self._node["type"])

    @property
    def kind(self) -> str:
        return str(self._node["kind"])

    @property
    def bit_offset(self) -> int:
        return int(self._node["bit_offset"])

    @property
    def bit_size(self) -> int:
        return int(self._node["bit_size"])

    @property
    def value(self) -> str | None:
        """The text that `layout` shows; None if it is unavailable or there is only a type."""
        return self._node.get("value")

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(map(Member, self._node["members"]))

    @property
    def count(self) -> int | None:
        return self._node.get("count")

    @property
    def stride(self) -> int | None:
        return self._node.get("stride")


class Hole(_Fields):
    """A run of padding bits."""

    __slots__ = __match_args__ = ("bit_offset", "bit_size", "content")

    def __init__(self, bit_offset: int, bit_size: int, content: str | None = None) -> None:
        self.bit_offset = bit_offset
        self.bit_size = bit_size
        self.content = content
        """For a value: "zero", "unavailable", or what the bits look like."""
