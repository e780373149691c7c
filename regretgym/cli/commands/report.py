"""Write a study's report, tables and figures from the cells in its folder.

It plays nothing and runs no agent's code. The exit status is 1 if cells are missing or failed.
With --against and --plot, it draws one figure of a sweep and leaves the report as it is.

Example: regretgym report sweep --against delay --metric gap --plot gap.pdf
"""

import argparse
from pathlib import Path

import regretgym as rg
from regretgym.cli.commands.run import show
from regretgym.cli.output import prepare_figure, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the --out folder of a run")
    add("--workers", type=int, metavar="N", help="default: one per core")
    add("--metric", help="what ranks the agents or is plotted, such as regret, payoff or gap")
    add("--against", metavar="OPTION", help="the swept option to plot against")
    add("--plot", type=Path, metavar="FILE", help="where that figure goes: .pdf, .svg or .png")
    add("--where", action="append", metavar="KEY=VALUE", help="plot only this env, agent or value")
    add("--iqm", action="store_true", help="plot the interquartile mean in place of the mean")


def _plot(args: argparse.Namespace) -> int:
    if not (args.against and args.plot):
        raise ValueError("a figure needs both --against OPTION and --plot FILE")
    where: dict[str, list[str]] = {}
    for key, _, value in (each.partition("=") for each in args.where or ()):
        where.setdefault(key, []).append(value)
    prepare_figure(args.plot)
    figure = rg.studies.plot_study(args.folder, args.against, args.metric, where, args.iqm)
    figure.savefig(args.plot)
    print_json({"plot": str(args.plot)}) if args.json else print(f"Wrote {args.plot}")
    return 0


def run(args: argparse.Namespace) -> int:
    if args.against or args.plot or args.where or args.iqm:
        return _plot(args)
    results = rg.studies.report_study(args.folder, workers=args.workers, metric=args.metric)
    status = show(results, args.json)
    if not args.json:
        print(f"Wrote {args.folder / 'report.html'}")
    return status
