"""Score agents on the fixed suite: self-play, adversaries, delay, noise, exploiting, dimension.

One agent gets a table of the parts, and several a leaderboard for each track.

Example: regretgym benchmark OptDA my_module:MyAgent PPO --out results --plot radar.png
"""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from regretgym.cli.output import prepare_figure, print_json
from regretgym.core import checks
from regretgym.runs.tables import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "agents",
        nargs="*",
        metavar="AGENT",
        help="a learner, a saved policy, module:Class, or an algorithm such as ES or PPO, which is "
        "then trained on each part",
    )
    add("--published", action="store_true", help="add the agents of the published leaderboard")
    add("--parts", nargs="+", metavar="NAME", help="only these parts, axes or kinds of action set")
    add(
        "--track",
        choices=["cold", "trained", "rewards", "discrete"],
        help="default: the first that each agent can enter",
    )
    add("--steps", type=int, help="of an algorithm's training on each part")
    add("--seed", type=int, help="of its first training")
    add("--trainings", type=int, metavar="N", help="on each part (default: 5)")
    add("--holdout", type=int, default=0, metavar="N", help="score on other seeds than the usual")
    add("--out", type=Path, metavar="FOLDER", help="keep each result there, and resume from it")
    add("--workers", type=int, metavar="N", help="processes (default with --out: one per core)")
    add("--plot", type=Path, metavar="FILE", help="save a chart of the scores")
    add("--markdown", action="store_true", help="print the leaderboard as Markdown")
    add("--page", type=Path, metavar="FILE", help="replace the leaderboard in this Markdown page")


def run(args: argparse.Namespace) -> None:
    from regretgym.experiments.benchmark import leaderboard
    from regretgym.runs.blocks import cores

    if args.page:
        leaderboard.around_marks(args.page)
    entries = _entries(args)  # a misspelt agent is refused before any other is trained
    prepare_figure(args.plot)
    if args.out or args.workers is not None:
        workers = cores() if args.workers is None else checks.integer("workers", args.workers, 1)
        cards = leaderboard.score_all(entries, args.out, workers)
    else:
        cards = [entry.scored() for entry in entries]
    if args.page:
        before, after = leaderboard.around_marks(args.page)
        text = leaderboard.markdown(cards, explained=False)
        args.page.write_text(f"{before}\n\n{text}\n\n{after}", "utf-8")
    if args.json:
        found = [dataclasses.asdict(card) for card in cards]
        print_json(found if len(found) > 1 else found[0])
    elif args.markdown:
        print(leaderboard.markdown(cards))
    else:
        if len(cards) == 1:
            print_table(cards[0].rows(), cards[0].agent)
        for title, rows in leaderboard.tables(cards):
            print_table(rows, title)
        for note in leaderboard.reasons(cards) if len(cards) > 1 else ():
            print(note)
    if args.plot:
        shown = cards[: len(args.agents)] + [
            card
            for entry, card in list(zip(entries, cards, strict=True))[len(args.agents) :]
            if entry.agent in leaderboard.CHARTED.get(card.track, ())
        ]
        first, *others = shown or cards
        first.plot(*others).savefig(args.plot, dpi=110)


def _entries(args: argparse.Namespace) -> list[Any]:
    from regretgym.experiments.benchmark.leaderboard import PUBLISHED
    from regretgym.experiments.benchmark.scoring import Entry
    from regretgym.rl.entry import is_algorithm

    listed = [(agent, args.track) for agent in args.agents]
    for track, agents in PUBLISHED.items() if args.published else ():
        listed += [(agent, track) for agent in agents if args.track in (None, track)]
    if not listed:
        raise ValueError("name an agent, or pass --published")
    trains = any(is_algorithm(agent) for agent, _ in listed)
    training = {"steps": args.steps, "seed": args.seed, "trainings": args.trainings}
    common = {"parts": args.parts, "holdout": args.holdout}
    return [
        Entry(agent, track=track, **common, **training if is_algorithm(agent) or not trains else {})
        for agent, track in listed
    ]
