"""The instances of one type, made so that a loop over very many stays quick.

An instance is only a list and an index. All share one tree of columns, with one column for each
member of the type. A column gets its member's values from the core in batches.
"""

from __future__ import annotations

from . import _core
from .layout import Layout, parse
from .results import Member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class Column:
    """One member, or the whole object, in all instances."""

    LARGEST_BATCH = 16384

    def __init__(
        self, instances: _core.InstanceList, node: dict[str, Any], path: tuple[int, ...] = ()
    ) -> None:
        self.instances = instances
        self.node = node
        self.path = path
        self.members = [
            Column(instances, inner, (*path, place)) for place, inner in enumerate(node["members"])
        ]
        self.by_name = {inner.node["name"]: inner for inner in reversed(self.members)}
        self.first = 0
        self.batch: list[str | None] = []

    def load(self, index: int) -> str | None:
        """Batches grow while a loop goes straight on, so that one odd look stays cheap."""
        goes_on = index == self.first + len(self.batch)
        count = min(4 * len(self.batch) + 1, self.LARGEST_BATCH) if goes_on else 16
        self.first, self.batch = index, self.instances.values(self.path, index, count)
        return self.batch[0]


class InstanceMember(Member):
    __slots__ = ("_column", "_index")

    def __init__(self, column: Column, index: int) -> None:
        self._node = column.node
        self._column = column
        self._index = index

    @property
    def value(self) -> str | None:
        column = self._column
        place = self._index - column.first
        return column.batch[place] if 0 <= place < len(column.batch) else column.load(self._index)

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(InstanceMember(inner, self._index) for inner in self._column.members)

    def __getitem__(self, name: str) -> Member:
        return InstanceMember(self._column.by_name[name], self._index)


class Instance(Layout):
    def __init__(self, whole: Column, index: int, address: int) -> None:
        self._whole = whole
        self._index = index
        self._address = address

    def _report(self) -> dict[str, Any]:
        return parse(self._whole.instances.json(self._index))

    def __str__(self) -> str:
        return self._whole.instances.text(self._index)

    @property
    def name(self) -> str:
        return str(self._whole.node["type"])

    @property
    def size(self) -> int:
        return int(self._whole.node["size"])

    @property
    def address(self) -> int:
        return self._address

    @property
    def members(self) -> tuple[Member, ...]:
        return InstanceMember(self._whole, self._index).members

    def __getitem__(self, name: str) -> Member:
        return InstanceMember(self._whole.by_name[name], self._index)


def each_instance(instances: _core.InstanceList) -> Iterator[Layout]:
    whole = Column(instances, parse(instances.type.json(None, False)))
    for index, address in enumerate(instances.addresses):
        yield Instance(whole, index, address)
