"""Curves over rounds, with bands over seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.runs.tables import agent_name

MOST_LABELS = 8
_OF_THE_GAME = ("gap", "linear_gap", "mean_gap", "residual")
_REGRETS = ("regret", "linear_regret", "dynamic_regret", "effective_regret", "collective_regret")
_BY_ACCOUNT = (*_REGRETS, "payoff", "running_loss", "instantaneous_loss")


def plain(text: str) -> str:
    """Text that matplotlib shows as it is: never as a formula, and never left out of a legend."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def new_axes(columns: int = 1, width: float = 5.0, height: float = 3.6) -> Any:
    import matplotlib.pyplot as plt

    size = (width * columns, height)
    return plt.subplots(1, columns, figsize=size, layout="constrained", squeeze=False)[1][0]


def band(axes: Any, rounds: Any, values: Any, label: str | None = None, **style: Any) -> None:
    """The median over seeds, and the band from the 10th to the 90th percentile.

    A diverged run counts as larger than any other, so it is never dropped.
    """
    values = np.where(np.isnan(values), np.inf, values)
    low, middle, high = np.percentile(values, [10, 50, 90], axis=0, method="nearest")
    (line,) = axes.plot(rounds, middle, label=label and plain(label), **style)
    if len(values) > 1:
        axes.fill_between(rounds, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def log_axes(axes: Any, values: Any) -> None:
    """Log axes; where values fall below zero, the vertical one is linear around it."""
    axes.set_xscale("log")
    finite = np.asarray(values)[np.isfinite(values)]
    size = np.abs(finite).max(initial=0)
    if size and finite.min() >= -1e-12 * size:
        axes.set_yscale("log", nonpositive="clip")
        first = np.asarray(values)[..., 0]
        floor = 1e-18 * first[np.isfinite(first)].max(initial=0)  # lower is as good as 0
        if finite[finite > 0].min() < floor:
            axes.set_ylim(floor, 5 * size)
    elif size:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(size) - 2))


def plot_result(result: Any, metrics: Sequence[str] = (), axes: Any = None) -> Any:
    """A panel per metric, on new axes or on one of `axes` each. Returns the figure."""
    accounts = result.setup.problem.accounts
    if not metrics:
        certified = result.setup.problem.certified
        metrics = ("regret", "gap") if certified else ("linear_regret", "residual")
        metrics = metrics[: 1 if result.setup.problem.shared else 2]
    found = {name: _metric(result, name) for name in metrics}
    if axes is None:
        axes = new_axes(len(found))
        title = repr(result).strip("<>").removeprefix("Result of ")
        axes[0].figure.suptitle(plain(title), fontsize="medium")
    if np.size(axes) != len(found):
        raise ValueError(f"{len(found)} metrics need as many axes, not {np.size(axes)}")
    for (name, values), panel in zip(found.items(), np.ravel(axes), strict=True):
        if name in _OF_THE_GAME:
            band(panel, result.rounds, values)
        else:
            values = [values[account] for account in accounts]
            for account, own in zip(accounts, values, strict=True):
                band(panel, result.rounds, own, f"{account}: {agent_name(result, account)}")
            if len(accounts) <= MOST_LABELS:
                panel.legend(fontsize="small")
        log_axes(panel, values)
        panel.set(xlabel="round", ylabel=name.replace("_", " "))
    return np.ravel(axes)[0].figure


def _metric(result: Any, name: str) -> Any:
    """Only what is drawn is computed, since true regret may need a solver."""
    checks.choice("metric", name, (*_BY_ACCOUNT, *_OF_THE_GAME))
    values = getattr(result, name)
    if values is None or not len(values):
        raise ValueError(f"{result.setup.name} has no {name.replace('_', ' ')} to plot")
    return values
