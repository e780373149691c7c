"""Train a policy, save it, and print its true metrics on seeds that it never saw.

Examples:
  regretgym train Cournot-v0 --against OptDA --out leader.zip
  regretgym train Cournot-v0 --algorithm ppo:PlainPPO --with gamma=0.9
  regretgym train Matrix-v0 --self-play --out policies
  regretgym train Matrix-v0 --self-play psro --algorithm ES --plot psro.png
"""

import argparse
import ast
import itertools
from pathlib import Path
from typing import Any

from regretgym import rl
from regretgym.cli.options import add_env_options, make_env
from regretgym.cli.output import prepare_figure, print_result
from regretgym.core import checks
from regretgym.engine.external.agents import Caller
from regretgym.engine.pools import Pool
from regretgym.envs.seating import Seating
from regretgym.rl.custom import OwnActor
from regretgym.rl.selfplay.entry import MODES
from regretgym.rl.storage import policy_path
from regretgym.runs.exploitability import exploitability, why_undefined
from regretgym.runs.play import play

_OWN = ("env", "algorithm", "steps", "seat", "opponents", "mode", "save", "log_dir", "callback")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("env", help="an id from `regretgym list`")
    add(
        "--algorithm",
        default="PPO",
        help="PPO (default), ES, A2C, SAC, TD3, DQN, RecurrentPPO or module:Class",
    )
    add(
        "--steps",
        type=int,
        help="for each policy (default 100000, but ES, magnet and psro set their own)",
    )
    add("--seat", help="a seat's name, all or active (default: player_0, or active in a task)")
    add(
        "--against",
        action="append",
        metavar="AGENT",
        help="the opponent (default OptDA); if repeated, a pool that each episode draws from",
    )
    add(
        "--self-play",
        nargs="?",
        const=True,
        metavar="MODE",
        help=f"train every seat: {', '.join(MODES)}, or by default a mode that converges",
    )
    add("--plot", type=Path, metavar="FILE", help="draw self-play's exploitability and cross-play")
    add("--n-envs", type=int, help="the copies of the env")
    add("--seed", type=int, default=0)
    add("--normalize", action="store_true", help="train under VecNormalize")
    add(
        "--with",
        dest="settings",
        action="append",
        default=[],
        metavar="SETTING=VALUE",
        help="a setting of the algorithm, such as gamma=0.99; may be repeated",
    )
    add(
        "--out",
        type=Path,
        metavar="PATH",
        help="the policy's file, or a folder for several (default: a new name, after the env)",
    )
    add("--log", type=Path, metavar="DIR", help="a folder for progress.csv")
    add("--seeds", type=int, default=64, help="how many runs the final metrics average")
    add_env_options(parser)


def run(args: argparse.Namespace) -> None:
    env = make_env(args.env, args)
    settings = dict(map(_setting, args.settings))
    checks.integer("--seeds", args.seeds, 1, checks.MAX_SEEDS)
    setup, mode = env.unwrapped.setup, None if args.self_play is True else args.self_play
    several = args.self_play and (mode != "shared" if mode else not setup.problem.shared)
    stem = f"{setup.name}-{args.algorithm.rpartition(':')[2]}"
    out = args.out or _new_name(stem.lower(), "" if several else ".zip")
    options = {"n_envs": args.n_envs, "seed": args.seed, "normalize": args.normalize}
    options |= {"log_dir": args.log, "save": out} | settings
    if args.plot and not args.self_play:
        raise ValueError("--plot draws self-play: add --self-play, or use --log for a curve")
    if args.self_play:
        if args.seat or args.against:
            raise ValueError("--self-play trains every seat, so it takes no --seat or --against")
        prepare_figure(args.plot)
        team = rl.self_play(env, mode, args.algorithm, args.steps, **options)
        policy, found = team["player_0"], {"mode": team.mode, "snapshots": team.log}
        if not why_undefined(setup):
            found["exploitability"] = exploitability(env, team)
        if args.json and team.snapshots and len(team) == 2:
            found["cross_play"] = team.cross_play()
        if args.plot:
            team.plot().savefig(args.plot)
    else:
        against = args.against and (Pool(args.against) if args.against[1:] else args.against[0])
        policy = rl.train(
            env, args.algorithm, args.steps, seat=args.seat, opponents=against, **options
        )
        seated = Seating(env, args.seat or ("all" if setup.problem.shared else None), against, 1)
        team, found = [policy if isinstance(each, Caller) else each for each in seated.team], {}
    result = play(env, team, args.seeds)
    saved = str(out if several else policy_path(out))
    found |= {"saved": saved, "metrics": result.summary(), "log": policy.log}
    print_result(result, args, found)
    if not args.json:
        if "exploitability" in found:
            first = found["snapshots"][0]["exploitability"]
            print(f"Exploitability: {found['exploitability']:.3g} ({first:.3g} untrained)")
        print(f"Saved to {saved}")
        if isinstance(getattr(policy, "model", None), OwnActor):
            file = str(policy_path(out / "player_0")) if several else saved
            print(f'Seat it as "Policy({file!r}, algorithm={args.algorithm!r})"')


def _new_name(stem: str, suffix: str) -> Path:
    """A path in the working folder that holds nothing yet."""
    paths = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or name in _OWN:
        raise ValueError(f"--with needs a setting of the algorithm and its value, not {text!r}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, RecursionError):
        return name, value
