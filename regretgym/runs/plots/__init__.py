"""Pictures of results: curves with bands, phase portraits and simplex trajectories."""

from regretgym.runs.plots.curves import band, log_axes, plot_result
from regretgym.runs.plots.paths import phase_portrait, simplex

__all__ = ["band", "log_axes", "phase_portrait", "plot_result", "simplex"]
