"""Infos for libraries that keep them in tensors."""

from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper


class NumericInfos(BaseParallelWrapper):
    """Leaves only `active` in the infos, as TorchRL needs the same numeric keys in every step.

    Observations and rewards are unchanged. Read the true metrics from `env.unwrapped.metrics()`.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        return observations, _numeric(infos)

    def step(self, actions: Any) -> Any:
        *rest, infos = self.env.step(actions)
        return *rest, _numeric(infos)


def _numeric(infos: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        seat: {"active": info["active"]} if "active" in info else {} for seat, info in infos.items()
    }
