"""A record and its parts as constants: what a specialised kernel may take for granted.

A blueprint copies their tables, with each address replaced by a symbol and an offset. Records of
the same classes and shapes so have the same blueprint, and differ only in what the symbols stand
for. Arrays share a symbol if they overlap, so a compiler may take it that symbols do not.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types

from regretgym.compiled.arrays import LaneArray
from regretgym.compiled.layout import RecordList, RecordType, layout_of
from regretgym.compiled.methods import Kernel
from regretgym.compiled.records import Record

_LONG = 64  # items of a list of data, beyond which its length is left open
_LITERAL = 512  # read-only integers, up to which they are copied
_PAGE = 4096  # bytes of an array that a compiler is told of


class Pointer(NamedTuple):
    """So many bytes into the table or the symbol with this index."""

    to: str  # "table" or "symbol"
    number: int
    offset: int = 0


class Blueprint(NamedTuple):
    """A word of a table is an integer, a `Pointer` or a `Kernel`. The root's table is the first."""

    tables: tuple[tuple[Any, ...], ...]
    symbols: tuple[tuple[int, bool], ...]  # the bytes known to lie there, and whether read-only


class _Stretch(NamedTuple):
    """Memory that a word of a table points into."""

    start: int
    end: int
    read_only: bool
    table: list[Any]
    offset: int


class Placement(NamedTuple):
    """Where one record of a blueprint lies."""

    addresses: list[int]  # what each symbol stands for, and then what each table is a copy of
    held: list[Any]  # keeps that memory alive, even once a record has replaced it


def blueprint_of(root: Record) -> tuple[Blueprint, Placement]:
    draft = _Draft()
    draft.record(root)
    return draft.finish()


class _Draft:
    def __init__(self) -> None:
        self.tables: list[list[Any]] = []
        self.stretches: list[_Stretch] = []
        self.symbols: list[tuple[int, bool]] = []
        self.values: list[int] = []
        self.originals: list[int] = []
        self.held: list[Any] = []
        self.seen: dict[int, Pointer] = {}

    def table(self, words: list[Any], original: int) -> Pointer:
        self.tables.append(words)
        self.originals.append(original)
        return Pointer("table", len(self.tables) - 1)

    def symbol(self, value: int, size: int = 0, read_only: bool = False) -> Pointer:
        self.symbols.append((min(size, _PAGE), read_only))
        self.values.append(value)
        return Pointer("symbol", len(self.values) - 1)

    def record(self, record: Record) -> Pointer:
        if id(record) in self.seen:
            return self.seen[id(record)]
        layout = layout_of(type(record))
        own = self.seen[id(record)] = self.symbol(record.address, 8 * layout.size)
        if record.opaque:
            return own
        words = record._table.tolist()
        self.held += record, vars(record).copy(), record._alive.copy()
        words[1], self.seen[id(record)] = own, self.table(words, record.address)
        for name, (offset, _) in layout.methods.items():
            method = getattr(type(record), name)
            words[offset] = method if isinstance(method, Kernel) else self.symbol(words[offset])
        for name, (offset, kind) in layout.fields.items():
            if isinstance(kind, RecordType):
                words[offset] = self.record(vars(record)[name])
            elif isinstance(kind, RecordList):
                words[offset] = self.table(
                    list(map(self.record, vars(record)[name])), words[offset]
                )
            elif isinstance(kind, LaneArray | types.Array):
                self.array(vars(record)[name], kind, words, offset)
            elif name not in layout.fixed:
                words[offset] = 0
        return self.seen[id(record)]

    def array(self, array: Any, kind: Any, words: list[Any], offset: int) -> None:
        has_lanes = isinstance(kind, LaneArray)
        owner = array if array.base is None else array.base
        read_only = isinstance(owner, np.ndarray) and not owner.flags.writeable
        if not array.size:
            words[offset] = 0
            if has_lanes:  # its strides would only tell equal blueprints apart
                words[offset + 1 : offset + 2 * kind.ndim : 2] = [0] * kind.ndim
        elif read_only and not has_lanes and array.dtype.kind == "i" and array.size <= _LITERAL:
            words[offset] = self.table(array.ravel().tolist(), words[offset])
        else:
            reach = [
                (size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)
            ]
            start = words[offset] + sum(each for each in reach if each < 0)
            end = start + sum(map(abs, reach)) + 8
            self.stretches.append(_Stretch(start, end, read_only, words, offset))
        if len(array) > _LONG and (not has_lanes or kind.ndim == 3):
            words[offset + 1 + has_lanes] = self.symbol(len(array))

    def finish(self) -> tuple[Blueprint, Placement]:
        stretches, reached = self.stretches, 0
        regions: list[list[int]] = []
        for i in sorted(range(len(stretches)), key=lambda i: stretches[i].start):
            if stretches[i].start >= reached:
                regions.append([])
            regions[-1].append(i)
            reached = max(reached, stretches[i].end)
        for region in sorted(regions, key=min):  # an order that does not depend on the addresses
            inside = [stretches[i] for i in region]
            start, end = inside[0].start, max(each.end for each in inside)
            symbol = self.symbol(start, end - start, all(each.read_only for each in inside))
            for each in inside:
                each.table[each.offset] = symbol._replace(offset=each.table[each.offset] - start)
        blueprint = Blueprint(tuple(map(tuple, self.tables)), tuple(self.symbols))
        return blueprint, Placement(self.values + self.originals, self.held)
