"""Returning a record to an earlier state, which is far cheaper than making it again."""

import numpy as np

from regretgym.compiled.records import Record


class Snapshot:
    """The numbers and writeable arrays of a record and of all its parts."""

    def __init__(self, root: Record) -> None:
        self._parts = list(root.parts())
        self._replaced = sum(part.replaced for part in self._parts)
        owners = {}
        for part in self._parts:
            for value in vars(part).values():
                if isinstance(value, np.ndarray) and value.flags.writeable and value.size:
                    owner = value.base if isinstance(value.base, np.ndarray) else value
                    owners[id(owner)] = owner
        self._saved = [(owner, owner.copy()) for owner in owners.values()]

    def restore(self) -> bool:
        """Go back, unless an array has been swapped since (as when a pool grows)."""
        if sum([part.replaced for part in self._parts]) != self._replaced:
            return False
        for array, saved in self._saved:
            array[...] = saved
        return True
