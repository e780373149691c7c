"""Spreading runs over threads, in chunks short enough for progress and Ctrl-C."""

import itertools
import os
import queue
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regretgym.compiled.simd import WIDTH
from regretgym.core.problem import Problem
from regretgym.core.random import Batch
from regretgym.engine.checkpoints import Checkpoints
from regretgym.engine.pools import Pool, compiled
from regretgym.engine.session import Session
from regretgym.engine.setup import Setup
from regretgym.runs.lanes import evenly, is_vectorised, split
from regretgym.runs.recording import Recording

CHUNK_SECONDS = 0.05
_SPARE = 2**20  # recorded numbers of a run, up to which spare lanes may keep them too
_COPIES = 64  # of an env under wrappers from elsewhere, at one time
_WORTH_THREADS = 200_000  # coordinates times rounds times runs


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def play_in_blocks(
    setup: Setup,
    team: Sequence[Any],
    seeds: Sequence[int],
    checkpoints: Checkpoints,
    advance: Callable[[int], object],
    threads: int | None,
    recording: Recording | None = None,
) -> Sequence[Problem]:
    """Fill `checkpoints`, and return the instance of every run, or the one that they share."""
    order = _by_member(setup, team, seeds)

    def player(session: Session, first: int) -> Callable[[int], None]:
        if not (recording and recording.names):
            return session.run
        return recording.player(
            session, order.take(first + np.arange(session.batch.lanes), mode="clip")
        )

    instances = _play(setup, team, [seeds[k] for k in order], checkpoints, advance, threads, player)
    if (order[:-1] < order[1:]).all():
        return instances
    places = np.argsort(order)
    checkpoints.reorder(places)
    return [instances[k] for k in places] if setup.problem.randomize else instances


def calls_python(setup: Setup, team: Sequence[Any]) -> bool:
    """Whether each round does, which then takes most of its time."""
    problem = setup.problem
    parts = [problem, getattr(problem, "schedule", None), *setup.delays, *setup.channels]
    parts += [problem.domains[seats[0]] for seats in problem.alike]
    return (
        any(getattr(part, "in_python", False) for part in parts)
        or bool(setup.outside)
        or not (compiled(team) and compiled([picker.agent for picker in setup.pickers]))
    )


def _by_member(setup: Setup, team: Sequence[Any], seeds: Sequence[int]) -> Any:
    """An order of the runs in which a pool's members have adjacent lanes, to work on as one."""
    seated = itertools.islice(zip(setup.problem.seats, team, strict=True), WIDTH)
    drawn = [agent.draw(seat, Batch(seeds)) for seat, agent in seated if isinstance(agent, Pool)]
    return np.lexsort(drawn) if drawn and compiled(team) else np.arange(len(seeds))


def _play(
    setup: Setup,
    team: Sequence[Any],
    seeds: Sequence[int],
    checkpoints: Checkpoints,
    advance: Callable[[int], object],
    threads: int | None,
    player: Callable[[Session, int], Callable[[int], None]],
) -> Sequence[Problem]:
    size, runs = int(setup.problem.offsets[-1]), len(seeds)
    in_python = calls_python(setup, team)
    if in_python or size * runs * setup.horizon < _WORTH_THREADS:
        threads = 1
    threads = threads or cores()
    if in_python:
        blocks = evenly(runs, _COPIES if setup.outside else runs)
    else:
        blocks = split(setup, team, runs, threads)
    stop, worker = threading.Event(), threading.local()
    # With many blocks, a thread rewinds one session, which records into checkpoints of its own.
    reuse = len(blocks) > (threads if len(blocks) == runs else 2 * threads) and not (
        setup.problem.randomize or setup.outside
    )
    # Spare lanes fill a block's last vector. They play the runs that follow, or repeat the last.
    fills = not in_python and checkpoints.entries <= _SPARE and is_vectorised(setup, team)

    def play_block(block: range, report: Callable[[int], object]) -> Sequence[Problem]:
        if stop.is_set():
            return []
        first, count, chunk = block.start, len(block), 1
        width = count + (-count % WIDTH if fills and count > 1 else 0)
        batch = Batch([seeds[min(k, runs - 1)] for k in range(first, first + width)])
        target, apart = checkpoints.window(first, count), reuse or width > count
        if not (hasattr(worker, "session") and worker.session.rewind(batch)):
            own = target.blank(width) if apart else target
            worker.session = Session(setup, team, batch, own, reusable=reuse)
        session, run = worker.session, player(worker.session, first)
        while (left := setup.horizon - session.played) and not stop.is_set():
            chunk, began = min(chunk, left), time.perf_counter()
            run(chunk)
            report(chunk * count)
            share = CHUNK_SECONDS / (time.perf_counter() - began + 1e-9)
            chunk = max(1, int(chunk * min(share, 16)))
        if apart:
            target.fill(session.checkpoints.window(0, count))
        return session.truth.instances[:count]

    found = in_threads(play_block, blocks, threads, advance, stop)
    return [each for block in found for each in block] if setup.problem.randomize else found[0]


def in_threads(
    task: Any,
    blocks: Sequence[Any],
    threads: int,
    advance: Callable[[int], object],
    stop: threading.Event,
) -> list[Any]:
    """Run the tasks. This thread takes some too, and alone draws the bar and is interrupted."""
    news: queue.SimpleQueue[Any] = queue.SimpleQueue()  # progress, errors, and None for each end
    waiting, results, busy = iter(blocks), {}, min(threads, len(blocks)) - 1
    helpers: list[threading.Thread] = []

    def work(report: Callable[[int], object]) -> None:
        for block in waiting:
            results[block] = task(block, report)

    def help_out() -> None:
        try:
            work(news.put)
            news.put(None)
        except BaseException as error:
            news.put(error)

    def hear(count: int, wait: bool = False) -> None:
        nonlocal busy
        advance(count)
        while busy and (wait or not news.empty()):
            if isinstance(item := news.get(), BaseException):
                raise item
            if item is None:
                busy -= 1
            else:
                advance(item)

    try:
        for _ in range(busy):
            helpers.append(threading.Thread(target=help_out))
            helpers[-1].start()
        work(hear)
        hear(0, wait=True)
    finally:
        stop.set()
        for helper in helpers:
            helper.join()
    return [results[block] for block in blocks]
