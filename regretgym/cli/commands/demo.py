"""Show the suite's three uses in about a minute, as a table and a figure."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import regretgym as rg
from regretgym.cli.output import prepare_figure, print_json
from regretgym.runs.tables import print_table

Rows = list[tuple[str, str, float]]  # who, what is measured, its value
NASH, STACKELBERG = 900.0, 1012.5  # profits in the default Cournot game
THEORY = {"color": "k", "linewidth": 1}


def benchmark(axes: Any) -> Rows:
    """Benchmark RL agents"""
    env = rg.make("Cournot-v0")
    agents = {"untrained": rg.train(env, "ES", 0), "OptDA": "OptDA"}
    if find_spec("stable_baselines3"):
        agents["PPO"] = rg.train(env, "PPO", 65_536, opponents="OptDA")
    else:
        print('PPO is left out. To add it, run in a clone: pip install ".[rl]"', file=sys.stderr)
    agents["ES"] = rg.train(env, "ES", opponents="OptDA")
    profits = {
        name: rg.play(env, [agent, "OptDA"]).payoff["player_0"][0, -1] / 100
        for name, agent in agents.items()
    }
    bars = axes.bar([*profits], [*profits.values()], 0.7, color=["0.6", "C0", "C2", "C2"])
    axes.bar_label(bars, fmt="{:,.0f}", label_type="center", color="w", weight="bold")
    axes.axhline(STACKELBERG, linestyle="--", label="Stackelberg leader", **THEORY)
    axes.axhline(NASH, linestyle=":", label="Nash equilibrium", **THEORY)
    axes.set(ylabel="profit per round against OptDA", ylim=(0, 1300))
    axes.set_title("In a market, trained policies\nout-earn a no-regret learner")
    profits |= {"Nash, in theory": NASH, "Stackelberg, in theory": STACKELBERG}
    return [(name, "profit per round", profit) for name, profit in profits.items()]


def self_play(axes: Any) -> Rows:
    """Run self-play"""
    env, rows = rg.make("Matrix-v0", max_cycles=500), []
    for name, label, colour in (("OGD", "gradient (OGD)", "C1"), ("OG", "optimistic (OG)", "C0")):
        result: Any = rg.play(env, f"{name}(rate=0.05)", checkpoints="all")
        rock, paper, _ = result.actions["player_0"][0].T
        axes.plot(rock, paper, colour, label=label, linewidth=1)
        rows.append((name, "final gap to equilibrium", result.gap[0, -1]))
    axes.plot(1 / 2, 1 / 3, "k*", markersize=9, label="equilibrium")
    axes.set(xlabel="probability of rock", ylabel="probability of paper", ylim=(0.05, 0.65))
    axes.set_title("In weighted rock-paper-scissors,\noptimism converges and gradients cycle")
    return rows


def attack(axes: Any) -> Rows:
    """Attack an agent"""
    env, rows = rg.make("Experts-v0"), []
    found = rg.exploit("DA", env, steps=1_000_000, horizons=[100])
    attacked = rg.make("Experts-v0", losses=found.exploiter)
    for name, task, colour in (("random losses", env, "C0"), ("searched attack", attacked, "C3")):
        result = rg.play(task, "DA", seeds=16, checkpoints="all")
        regret = result.regret["system"].mean(axis=0)
        axes.plot(result.rounds, regret, colour, label=name)
        rows.append((f"DA, {name}", "regret in 100 rounds", regret[-1]))
    bound = result.bound().values["system"].mean(axis=0)
    axes.plot(result.rounds, bound, "--", label="proven bound", **THEORY)
    axes.set(xlabel="round", ylabel="regret of dual averaging (DA)", ylim=(0, 1.3 * bound[-1]))
    axes.set_title("An attack hurts a learner,\nbut not beyond its bound")
    return [*rows, ("DA, in theory", "bound on that regret", bound[-1])]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("regretgym-demo.png"), help="where to save the figure"
    )


def run(args: argparse.Namespace) -> None:
    """Each scene draws a panel, and returns its rows of the table."""
    from matplotlib.figure import Figure

    prepare_figure(args.out)
    figure, rows = Figure(figsize=(11, 4), layout="constrained"), []
    scenes = (benchmark, self_play, attack)
    panels = figure.subfigures(1, len(scenes), squeeze=False)[0]
    for number, (scene, panel) in enumerate(zip(scenes, panels, strict=True), 1):
        print(f"{number}/{len(scenes)} {scene.__doc__}...", file=sys.stderr)
        axes = panel.subplots()
        rows += [
            {"scene": scene.__doc__, "agent": agent, "measure": measure, "value": value}
            for agent, measure, value in scene(axes)
        ]
        panel.suptitle(str(scene.__doc__), weight="bold")
        axes.title.set_fontsize("medium")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(fontsize="small", frameon=False)
    figure.savefig(args.out, dpi=110)
    if args.json:
        print_json(rows)
    else:
        print_table(rows)
        print(f"Saved the figure as {args.out}")
