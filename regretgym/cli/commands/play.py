"""Play agents against each other, and print their final metrics.

Example: regretgym play Cournot-v0 OptDA "OG(rate=0.1)" --delay "Uniform(0, 10)" --seeds 64
"""

import argparse
from pathlib import Path

from regretgym.cli.options import add_env_options, make_env
from regretgym.cli.output import prepare_figure, print_result
from regretgym.runs.archive import writable
from regretgym.runs.play import play


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("env", help="an id from `regretgym list`, or module:name of your own env")
    parser.add_argument(
        "agents",
        nargs="*",
        default=["OptDA"],
        help="one for all seats, or one each (default OptDA)",
    )
    parser.add_argument("--seeds", type=int, default=1, help="how many runs to average")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="save the curves as a figure")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="save every checkpoint as a table")
    add_env_options(parser)


def run(args: argparse.Namespace) -> None:
    agents = args.agents[0] if len(args.agents) == 1 else args.agents
    prepare_figure(args.plot)
    if args.csv:
        writable(args.csv, "results.csv")
    result = play(make_env(args.env, args), agents, args.seeds)
    print_result(result, args, result.summary())
    if args.plot:
        result.plot().savefig(args.plot, dpi=150)
    if args.csv:
        result.to_frame().to_csv(args.csv, index=False)
