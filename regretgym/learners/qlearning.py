"""Tabular Q-learning in a repeated game."""

import math
from typing import Any

import numpy as np

from regretgym.compiled import (
    Floats,
    Floats2,
    Floats3,
    IntRow,
    Ints,
    Ints2,
    Random,
    Row,
    Vec,
    bits,
    inline,
    kernel,
    next_double,
    shared,
)
from regretgym.core import checks
from regretgym.core.checks import IncompatibleError
from regretgym.core.message import Message
from regretgym.core.problem import Problem
from regretgym.core.random import Batch
from regretgym.core.seats import Agent, Player, Seat, Truth
from regretgym.core.stage import Stage


class QTables(Player):
    """An outcome numbers the players' actions, and a state numbers the latest outcomes."""

    stage: Stage
    random: Random
    seat: int
    sizes: Ints  # each player's number of actions
    alpha: float
    decay: float  # exp(-β)
    delta: float
    outcomes: int
    older: int  # the number of states that one round less of memory would give; 0 with none
    patience: int
    frozen: bool  # whether it has stopped learning
    values: Floats3  # [lane, state, action]: Q
    greedy: Ints2  # [lane, state]: the first action with the largest Q
    second: Floats2  # [lane, state]: no other action has a larger Q than this
    state: IntRow
    chance: Row  # of exploring
    newest: IntRow  # the round of the outcome that ends `state`
    calm: IntRow  # updates since a greedy action changed
    seated: IntRow  # 1 once it has acted, which in a pool it may never do

    @kernel
    def act(self, x: Vec) -> None:
        x[:] = 0
        for k in range(self.lanes):
            greedy = self.greedy[self.first_lane + k, self.state[k]]
            x[explore(bits(self.random, k), self.chance[k], greedy, len(x)), k] = 1
            self.chance[k], self.seated[k] = fade(self.chance[k], self.decay), 1

    @kernel
    def annotate(self, note: Vec) -> None:
        note[0] = self.state

    @kernel
    def receive(self, message: Message) -> None:
        for k in range(self.lanes):
            action, outcome, row = _vertex(message.action, k), 0, 0
            for seat in range(len(self.sizes)):
                size, played = self.sizes[seat], action
                if seat != self.seat:
                    played, row = _vertex(message.others[row : row + size], k), row + size
                outcome = outcome * size + played
            state = int(message.note[0, k])
            following = after(state, outcome, self.older, self.outcomes)
            if message.round[k] > self.newest[k]:
                self.state[k], self.newest[k] = following, message.round[k]
            if not self.frozen:
                loss = message.values[0, k] if len(message.values) else message.gradient[action, k]
                weight, discount = 1.0, self.delta
                lag = 1 + self.stage.round - message.round[k]
                if lag > 1:
                    discount = self.delta**lag
                    weight = (1 - discount) / (1 - self.delta)
                table, reward = table_of(self, k), -weight * loss
                kept = learn(table, state, action, reward, following, self.alpha, discount)
                self.calm[k] = self.calm[k] + 1 if kept else 0

    def read_rate(self, name: str) -> Any:
        return np.full(self.lanes, self.alpha) if name == "eta" else None


@inline
def table_of(self: QTables, k: int) -> Any:
    run = self.first_lane + k
    return self.values[run], self.greedy[run], self.second[run]


@inline
def explore(source: Any, chance: float, greedy: int, actions: int) -> int:
    """The action of this round. One uniform number decides whether it is random, and which."""
    draw = next_double(source)
    return int(draw / chance * actions) if draw < chance else greedy


@inline
def fade(chance: float, decay: float) -> float:
    """It ends at 0, as numbers near the smallest are slow to multiply."""
    return chance * decay if chance > 1e-20 else 0.0


@inline
def after(state: int, outcome: int, older: int, outcomes: int) -> int:
    return older * outcome if older <= 1 else state % older * outcomes + outcome


@inline
def learn(
    table: Any, state: int, action: int, reward: float, following: int, alpha: float, delta: float
) -> bool:
    """Update Q. Returns whether the state's greedy action has stayed the same."""
    q, greedy, second = table
    target = reward + delta * q[following, greedy[following]]
    q[state, action] = value = (1 - alpha) * q[state, action] + alpha * target
    before = greedy[state]
    second[state] = bound = max(second[state], value if action != before else -math.inf)
    if q[state, before] > bound:
        return True
    best, top, bound = 0, q[state, 0], -math.inf
    for j in range(1, q.shape[1]):
        value = q[state, j]
        best, top, bound = j if value > top else best, max(top, value), max(bound, min(top, value))
    greedy[state], second[state] = best, bound
    return best == before


@inline
def _vertex(x: Vec, k: int) -> int:
    found = 0
    for j in range(len(x)):
        found = j if x[j, k] == 1 else found
    return found


class QLearning(Agent):
    """Q-learning with ε-greedy play, for a game under `DiscreteActions`.

        Q(s, a) ← (1 - α) Q(s, a) + α (payoff + δ max Q(s', ·))

    The state s is all players' actions in the last `memory` rounds. In round t = 0, 1, ... it
    plays at random with chance exp(-βt), and else the first action with the largest Q. Q starts
    at each action's mean payoff against random rivals, over 1 - δ, which is all that it is told
    of the rules. After that it reads only the payoff of its own action, with any noise.

    Under delay it acts on the newest outcome that it has heard of. A message updates the state
    and action that earned it, and s' is the state that the message leads to. That state is
    k = 1 + delay rounds later, so δ becomes δ^k. The payoff is weighted by (1 - δ^k)/(1 - δ),
    which keeps Q in the units of its start.

    Source: Calvano, Calzolari, Denicolò and Pastorello, "Artificial Intelligence, Algorithmic
    Pricing, and Collusion" (American Economic Review, 2020). The defaults are its baseline.

    Args:
        alpha: the learning rate α.
        beta: the rate β at which exploration dies out.
        delta: the discount per round δ, below 1.
        memory: the rounds in a state. With 0 there is one state.
        initial: a number for all of Q to start at instead.
        patience: `rg.collusion` stops a run once no greedy action has changed in so many updates.
    """

    alpha: float = 0.15
    beta: float = 4e-6
    delta: float = 0.95
    memory: int = 1
    initial: float | None = None
    patience: int = 100_000

    needs = None
    sees_others = timed = True
    by_lane = True

    def validate(self) -> None:
        self._set(
            alpha=checks.number("alpha", checks.positive("alpha", self.alpha), 0, 1),
            beta=checks.number("beta", self.beta, 0),
            delta=checks.number("delta", self.delta, 0, 1 - 1e-9),
            memory=checks.integer("memory", self.memory, 0, 64),
            initial=None if self.initial is None else checks.number("initial", self.initial),
            patience=checks.integer("patience", self.patience, 1),
        )

    def note_size(self, seat: Seat) -> int:
        return 1

    def entries(self, game: Problem, runs: int = 1) -> int:
        """The numbers in one such table for each player. Raises if they do not fit in memory."""
        sizes = np.diff(game.offsets).tolist()
        digits = max(self.memory, 1) * np.log10(sizes).sum()
        remedy = "Use fewer players, points or seeds, or a shorter memory."
        if digits > 18:
            raise ValueError(f"the Q-tables would need about 10^{digits:.0f} states. {remedy}")
        entries = math.prod(sizes) ** self.memory * (sum(sizes) + 2 * len(sizes))
        checks.fits_in_memory("the Q-tables", 2, entries, runs, remedy=remedy)  # and a snapshot
        return entries

    def player(self, seat: Seat, batch: Batch, truth: Truth | None) -> Player:
        assert truth is not None
        if seat.shared:
            raise IncompatibleError("it plays repeated games, and this is an online task")
        if not seat.discrete:
            raise IncompatibleError("it picks among points: wrap the env in DiscreteActions")
        self.entries(truth.problem, batch.lanes)
        sizes = np.diff(truth.problem.offsets)
        outcomes = math.prod(sizes.tolist())
        first = np.array([self._first(each, seat) for each in truth.instances])
        shape = batch.lanes, outcomes**self.memory
        return QTables(
            batch.lanes,
            stage=truth.oracle.stage,
            random=batch.random(seat.name),
            seat=seat.index,
            sizes=shared(sizes, np.int64),
            alpha=self.alpha,
            decay=math.exp(-self.beta),
            delta=self.delta,
            outcomes=outcomes,
            older=shape[1] // outcomes if self.memory else 0,
            patience=self.patience,
            values=np.full((*shape, seat.dim), first[:, None]),
            greedy=np.full(shape, first.argmax(axis=1)[:, None]),
            second=np.full(shape, np.inf),
            chance=batch.each(1.0),
        )

    def _first(self, game: Problem, seat: Seat) -> Floats:
        if self.initial is not None:
            return np.full(seat.dim, self.initial)
        payoffs = np.moveaxis(game.payoffs[seat.index], seat.index, 0)  # type: ignore[attr-defined]
        return payoffs.reshape(seat.dim, -1).mean(axis=1) / (1 - self.delta)
