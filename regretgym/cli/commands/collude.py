"""Measure how far agents collude in a market, and their answer to a forced deviation.

Example: regretgym collude Bertrand-v0 QLearning --seeds 1000 --plot deviation.png
"""

import argparse
from pathlib import Path

import regretgym as rg
from regretgym.cli.options import add_env_options, make_env
from regretgym.cli.output import prepare_figure, print_json
from regretgym.runs.tables import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("env", nargs="?", default="Bertrand-v0", help="a market (default Bertrand-v0)")
    add("agents", nargs="*", default=["QLearning"], help="one, or one each (default QLearning)")
    add("--seeds", type=int, help="how many runs (default 100)")
    add("--deviator", help="the seat that is forced to deviate (default player_0)")
    add("--discount", type=float, help="that judges the deviation (default: its own, or 0.95)")
    add("--window", type=int, help="the rounds that the gain and the test span (default 1,000)")
    add("--max-rounds", type=int, help="when Q-learners stop even if they have not converged")
    add("--plot", type=Path, metavar="FILE", help="save the answer to the deviation as a figure")
    add_env_options(parser)


def run(args: argparse.Namespace) -> None:
    names = ("seeds", "deviator", "discount", "window", "max_rounds")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    agents = args.agents[0] if len(args.agents) == 1 else args.agents
    prepare_figure(args.plot)
    found = rg.collusion(make_env(args.env, args), agents, **options)
    summary = {name: each._asdict() for name, each in found.summary().items()}
    if args.json:
        runs = ("gain", "deviation_gain", "rounds", "converged")
        print_json(summary | {"runs": {name: getattr(found, name) for name in runs}})
    else:
        rows = [{"measure": name} | each for name, each in summary.items()]
        rows = [
            row | ({} if row["low"] < row["high"] else {"low": None, "high": None}) for row in rows
        ]
        print_table(rows, f"Means over {len(found.seeds)} seeds, with 95% intervals")
        print(repr(found).strip("<>"))
    if args.plot:
        found.plot().savefig(args.plot, dpi=150)
