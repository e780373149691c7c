"""Logging the truth while a model trains."""

from collections.abc import Callable

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback


class RegretCallback(BaseCallback):
    """Logs the true metrics of finished episodes, as `regretgym/regret`, `regretgym/gap`,
    `regretgym/payoff` and so on: means over the copies, in the problem's own units.

    They are those of training, so they include the policy's exploration.

    Args:
        extra: returns more numbers, which are logged beside them.

    Attributes:
        history: every such record, with the `steps` trained by then.
    """

    def __init__(self, extra: Callable[[], dict[str, float]] | None = None) -> None:
        super().__init__()
        self.extra = extra
        self.history: list[dict[str, float]] = []

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        ended = [infos[i] for i in np.flatnonzero(self.locals["dones"])]
        if finals := [info["metrics"] for info in ended if "metrics" in info]:
            record = {name: float(np.mean([each[name] for each in finals])) for name in finals[0]}
            record |= self.extra() if self.extra else {}
            self.history.append({"steps": self.num_timesteps} | record)
            for name, value in record.items():
                self.logger.record(f"regretgym/{name}", value)
        return True

    def _on_training_end(self) -> None:
        """Off-policy models write their log by episodes, and would leave the last one out."""
        if any(name.startswith("regretgym/") for name in self.logger.name_to_value):
            self.model.dump_logs()
