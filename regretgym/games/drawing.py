"""The drawn instances of a game, with each parameter in one array for all the runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretgym.core.problem import Array


class Instances(Sequence[Any]):
    """The games themselves are made only when they are asked for.

    Args:
        game: the one that they are drawn from.
        parts: for consecutive runs, the parameters that they drew, by name.
    """

    def __init__(self, game: Any, parts: Sequence[dict[str, Array]]) -> None:
        self.game = game
        self.parameters = {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}
        for values in self.parameters.values():
            values.setflags(write=False)
        self._made: list[Any] = [None] * len(values)

    def __getitem__(self, run: Any) -> Any:
        if isinstance(run, slice):
            return [self[k] for k in range(len(self))[run]]
        if self._made[run] is None:
            own = {name: values[run] for name, values in self.parameters.items()}
            self._made[run] = self.game.instance(**own)
        return self._made[run]

    def __len__(self) -> int:
        return len(self._made)


def stacked(instances: Sequence[Any], name: str) -> Array:
    """A parameter of each instance, along a new first axis."""
    if not isinstance(instances, Instances):
        values = [getattr(each, name) for each in instances]
        return np.array(values) if len(values) > 1 else np.asarray(values[0])[None]
    if name in instances.parameters:
        return instances.parameters[name]
    common = getattr(instances.game, name)
    return np.broadcast_to(common, (len(instances), *np.shape(common)))


def uniform(rng: Any, low: Any, high: Any, *shape: int) -> Array:
    """`rng.uniform`, for one generator or for `Generators`, and rounded alike in both."""
    return low + (high - low) * rng.random(shape)
