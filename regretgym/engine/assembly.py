"""Putting a round together from a setup and its players."""

import itertools
from typing import Any

import numpy as np

from regretgym.compiled import shared, zeros
from regretgym.core import checks
from regretgym.core.message import Message
from regretgym.core.random import Batch
from regretgym.core.seats import Truth
from regretgym.core.staging import make_stage
from regretgym.core.turns import fixed_turns
from regretgym.engine.alternation import Alternation
from regretgym.engine.checkpoints import Checkpoints, Recorder
from regretgym.engine.counters import Counter, Swaps, Weighted, on_simplices
from regretgym.engine.draws import Draws
from regretgym.engine.groups import Regrouping, Rivals, group_batch, side_by_side
from regretgym.engine.instances import draw_instances
from regretgym.engine.players import Players
from regretgym.engine.round import Round
from regretgym.engine.setup import Setup
from regretgym.feedback.channels import Wiring
from regretgym.feedback.gossip import gossip
from regretgym.feedback.mailboxes import Instant, Mailboxes, Router
from regretgym.feedback.promises import is_ours, schedule_state
from regretgym.feedback.queue import delayed
from regretgym.tasks.base import Task

_VECTORS = 6  # that a seat typically holds per run
_RECORDED = ("actions", "gradients", "sums", "who", "bases", "signals")


def stage_problem(setup: Setup, batch: Batch, checkpoints: Checkpoints) -> Truth:
    """Draw each lane's instance, and put it on a new stage."""
    problem = setup.problem
    size = sum(len(seats) * problem.domains[seats[0]].size for seats in problem.alike)
    remedy = "Use fewer agents or coordinates."
    checks.fits_in_memory("the agents' states", _VECTORS, size, batch.lanes, remedy=remedy)
    instances = draw_instances(problem, batch)
    lockstep = problem.schedule.lockstep if isinstance(problem, Task) else True
    moving = setup.alternating or (problem.shared and len(problem.domains) > 1)
    stage = make_stage(problem, batch, checkpoints.history, lockstep, moving)
    return Truth(problem, instances, problem.oracle(instances, stage, batch), setup)


def assemble(players: Players, checkpoints: Checkpoints, copies: Any = None) -> Round:
    """`copies` of an env under wrappers from elsewhere take over the schedule and the router."""
    setup, batch, oracle = players.setup, players.batch, players.truth.oracle
    problem, stage, points = setup.problem, oracle.stage, setup.points
    by_slot = np.arange(problem.slots + 1)
    offsets = shared(by_slot * points, np.int64) if points else stage.offsets  # of the signal
    queries = batch.zeros(points * len(stage.action)) if points > 1 else stage.action
    values = batch.zeros(problem.slots * points) if points > 1 else stage.loss
    paid = batch.zeros(problem.slots) if points > 1 or (points and setup.channels) else stage.loss
    truth = values if points else stage.gradient
    signal = batch.zeros(len(truth)) if setup.channels else truth

    # The messages' fields are views where they can be, so that sending them copies nothing.
    from_groups: list[Regrouping] = []
    to_groups: list[Regrouping] = []
    senders = list(by_slot[:-1, None]) if problem.shared else players.groups
    query_rows = stage.offsets * setup.queries
    number = batch.zeros(max(map(len, senders)), dtype=np.int64)
    outgoing, rivals = [], []
    extras = zip(players.note_sizes, players.others, players.mixes, strict=True)  # alike in a task
    for group, (note, others, mixed) in zip(senders, itertools.cycle(extras)):
        slot = shared(group.repeat(batch.lanes), np.int64)
        sent = side_by_side(signal, offsets, group, to_groups)
        message = Message(
            len(slot),
            round=number[: len(group)].ravel(),
            sender=stage.who[group[0]] if problem.shared else slot,
            slot=slot,
            loss=side_by_side(paid, by_slot, group, to_groups)[0],
            gradient=sent[:0] if points else sent,
            values=sent if points else sent[:0],
            action=side_by_side(queries, query_rows, group, from_groups),
            others=zeros(others, len(slot)),
            mix=zeros(mixed * problem.domains[group[0]].size, len(slot)),
            note=zeros(note, len(slot)),
        )
        outgoing.append(message)
        if others:
            slots = shared(group, np.int64)
            rivals.append(Rivals(batch.lanes, stage=stage, slots=slots, grouped=message.others))

    mail = _mailboxes(players, outgoing, checkpoints)
    schedules = []
    if isinstance(problem, Task):
        seats = len(problem.seats)
        schedules = [
            copies.schedule
            if copies
            else schedule_state(problem.schedule, seats, batch, setup.horizon)
        ]
    kept = {name: getattr(checkpoints, name) for name in _RECORDED}
    kept |= {"counters": _counters(players, checkpoints), "turns": stage.turns, "movers": stage.who}
    kept["rounds"] = shared(np.append(checkpoints.rounds, 0), np.int64)
    alternations = []
    if setup.alternating:
        own: Any = {"who": stage.who.copy(), "owed": batch.zeros(problem.slots), "paid": paid}
        own |= {"mail": mail, "horizon": setup.horizon, "owed_row": players.field_size + 1}
        alternations = [Alternation(batch.lanes, width=outgoing[0].lanes, **own)]
        kept["turns"] = fixed_turns(batch.lanes, np.full(problem.slots, batch.lanes))
        kept["movers"] = own["who"]
    kept["mixes"] = (
        batch.array("mixes", checkpoints.bases.shape[1]) if problem.discrete else signal[:0]
    )
    return Round(
        batch.lanes,
        stage=stage,
        oracle=oracle,
        schedules=schedules,
        alternations=alternations,
        picks=players.picks,
        draws=[_draws(players, mail, kept["mixes"])] if problem.discrete else [],
        channels=[
            each.state(Wiring(problem, oracle, batch, offsets, points, f"noise {i}", queries, paid))
            for i, each in enumerate(setup.channels)
        ],
        mail=mail,
        router=copies.router(mail) if copies else _router(setup, mail, schedules, batch),
        watchers=players.watchers,
        recorder=Recorder(batch.lanes, mail=mail, signal=signal, **kept),
        number=number,
        points=points,
        field_size=players.field_size,
        queries=queries,
        values=values,
        paid=paid,
        truth=truth,
        signal=signal,
        from_groups=from_groups,
        to_groups=to_groups,
        rivals=rivals,
    )


def _counters(players: Players, checkpoints: Checkpoints) -> list[Counter]:
    problem, batch = players.setup.problem, players.batch
    both = {"stage": players.truth.oracle.stage, "everyone": problem.shared}
    swaps, weighted = checkpoints.swaps, checkpoints.weighted
    sizes = on_simplices(problem) if swaps.shape[1] else {}
    pairs = sum(size**2 for size in sizes.values())
    checks.fits_in_memory("the sums for swap regret", pairs, batch.lanes, remedy="Use fewer seeds.")
    counters: list[Counter] = [
        Swaps(batch.lanes, kept=swaps, account=i, row=row, sums=batch.zeros(d, d), **both)
        for row, (i, d) in enumerate(sizes.items())
    ]
    if size := weighted.shape[1]:
        counters.append(Weighted(batch.lanes, kept=weighted, mean=batch.zeros(size), **both))
    return counters


def _draws(players: Players, mail: Mailboxes, mixes: Any) -> Draws:
    names, batch = players.setup.problem.seats, players.batch
    randoms = [group_batch(batch, names, g).random(f"draw {names[g[0]]}") for g in players.groups]
    return Draws(batch.lanes, mail=mail, randoms=randoms, mixes=mixes)


def _mailboxes(players: Players, outgoing: list[Message], checkpoints: Checkpoints) -> Mailboxes:
    problem, stage, groups = players.setup.problem, players.truth.oracle.stage, players.groups
    group, shift = np.empty((2, len(problem.domains)), np.int64)
    sizes, seats = np.array(list(map(len, groups))), np.concatenate(groups)
    group[seats] = np.arange(len(groups)).repeat(sizes)
    shift[seats] = (np.arange(len(seats)) - (sizes.cumsum() - sizes).repeat(sizes)) * stage.lanes
    widths = [each.lanes for each in outgoing]
    room = len(widths) * stage.turns.changing
    return Mailboxes(
        stage.lanes,
        stage=stage,
        shared=problem.shared,
        players=players.seated,
        outgoing=outgoing,
        group=shared(group, np.int64),
        shift=shared(shift, np.int64),
        turns=stage.turns if problem.shared else fixed_turns(stage.lanes, widths, room),
        receivers=len(group) if problem.shared else 1,
        arrivals=checkpoints.arrivals,
        **dict(zip(("delivered", "waited", "longest"), checkpoints.delays, strict=True)),
    )


def _router(setup: Setup, mail: Mailboxes, schedules: list[Any], batch: Batch) -> Router:
    if (network := setup.problem.network) is not None:
        return gossip(mail, network, schedules[0], setup.delays, setup.order, batch)
    if setup.max_delay == 0 and all(map(is_ours, setup.delays)):
        return Instant(batch.lanes, mail=mail)
    return delayed(mail, setup.delays, setup.order, setup.horizon, batch)
