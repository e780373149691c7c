"""Curves over rounds, with bands over seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretgym.core import checks
from regretgym.runs.tables import agent_name, curves

_MOST_LABELS = 8


def band(axes: Any, rounds: Any, values: Any, label: str | None = None, **style: Any) -> None:
    """The median over seeds, and the band from the 10th to the 90th percentile.

    A diverged run counts as larger than any other, so it is never dropped.
    """
    values = np.where(np.isnan(values), np.inf, values)
    low, middle, high = np.percentile(values, [10, 50, 90], axis=0, method="nearest")
    (line,) = axes.plot(rounds, middle, label=label and label.replace("$", r"\$"), **style)
    if len(values) > 1:
        axes.fill_between(rounds, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def log_axes(axes: Any, values: Any) -> None:
    """Log axes; where values fall below zero, the vertical one is linear around it."""
    axes.set_xscale("log")
    finite = np.asarray(values)[np.isfinite(values)]
    size = np.abs(finite).max(initial=0)
    if size and finite.min() >= -1e-12 * size:
        axes.set_yscale("log", nonpositive="clip")
    elif size:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(size) - 2))


def plot_result(result: Any, metrics: Sequence[str], axes: Any = None) -> Any:
    accounts = result.setup.problem.accounts
    found = {account: curves(result, account) for account in accounts}
    available = found[accounts[0]]
    metrics = metrics or [name for name in ("regret", "gap") if name in available]
    for name in metrics:
        checks.choice("metric", name, available)
    if axes is None:
        import matplotlib.pyplot as plt

        size = (5 * len(metrics), 3.6)
        figure, axes = plt.subplots(1, len(metrics), figsize=size, layout="constrained")
        figure.suptitle(repr(result).strip("<>").removeprefix("Result of "), fontsize="medium")
    for name, panel in zip(metrics, np.ravel(axes), strict=True):
        shown = accounts[:1] if name.endswith("gap") else accounts
        for account in shown:
            label = None if name.endswith("gap") else f"{account}: {agent_name(result, account)}"
            band(panel, result.rounds, found[account][name], label)
        log_axes(panel, [found[account][name] for account in shown])
        panel.set(xlabel="round", ylabel=name.replace("_", " "))
        if not name.endswith("gap") and len(shown) <= _MOST_LABELS:
            panel.legend(fontsize="small")
    return np.ravel(axes)[0].figure
