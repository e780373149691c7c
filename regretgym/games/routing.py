"""Splittable congestion on a network."""

import collections
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import Ints, Vec, kernel, shared, total
from regretgym.core import checks
from regretgym.core.problem import Array, Tally, check_seats, dot, runs_of, typical
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import Game, GameOracle, in_lanes
from regretgym.games.drawing import stacked, uniform
from regretgym.games.parameters import amounts, count_of, norm_bound, times
from regretgym.games.roads import BRAESS, MAX_PATHS, Network
from regretgym.sets import Simplex
from regretgym.solvers.simplex_programs import minimize_on_simplex


class _Traffic(GameOracle):
    slopes: Vec
    intercepts: Vec
    ends: Ints  # path p has the links links[ends[p]:ends[p + 1]]
    links: Ints
    latency: Vec
    own: Vec

    @kernel
    def carry(self, x: Vec, first: int, last: int, load: Vec) -> None:
        """What these paths put on each link."""
        load[:] = 0
        for path in range(first, last):
            for at in range(self.ends[path], self.ends[path + 1]):
                load[self.links[at]] += x[path]

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        offsets, latency, own = self.stage.offsets, self.latency, self.own
        self.carry(x, 0, len(x), latency)
        latency[:] = self.slopes * latency + self.intercepts
        gradient[:] = 0
        for seat in range(len(loss)):
            self.carry(x, offsets[seat], offsets[seat + 1], own)
            loss[seat] = total(own * latency)
            own[:] = latency + self.slopes * own  # each link's marginal cost to this seat
            for path in range(offsets[seat], offsets[seat + 1]):
                for at in range(self.ends[path], self.ends[path + 1]):
                    gradient[path] += own[self.links[at]]

    @kernel
    def remember(self, x: Vec, statistics: Vec, history: Vec) -> None:
        statistics += x


class Routing(Game):
    """Each player splits its demand over the paths of its trip, and loses its total travel time.

    A link under the load x takes slope · x + intercept per unit. `paths[i]` lists player i's
    paths as their nodes, in the order of its coordinates. Convex and monotone. Play starts at
    even splits, or beside them where they are an equilibrium.

    Args:
        graph: a NetworkX graph of any kind, whose edges have a `slope`, an `intercept` or both
            (a missing one is 0) and besides them only labels; or a list of directed links
            (from, to, slope, intercept).
            Both directions of an undirected edge share its load. The default is Braess's
            network, whose bridge makes everyone worse off.
        trips: (source, target) for all players, or one for each. The default is ("s", "t").
        demands: for all players or for each. By default they share 6 units equally.
        players: their number, where no list fixes it. The default is 6.
        paths: keep only so many of each trip's paths: the quickest on an empty network.
        payoff_scale: multiplies every payoff.
        randomize: each episode multiplies each slope and intercept by a factor from 0.5 to 1.5.
    """

    monotone = True

    def __init__(
        self,
        graph: Any = None,
        trips: Any = ("s", "t"),
        demands: ArrayLike | None = None,
        players: int | None = None,
        paths: int | None = None,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        network = Network(BRAESS if graph is None else graph)
        trips = network.read_trips(trips)
        default = len(trips) if len(trips) > 1 else 6
        count = check_seats(count_of(players, default, demands=demands), "players")
        if len(trips) not in (1, count):
            raise ValueError(f"trips lists {len(trips)} trips for {count} players")
        self.trips = trips * (count // len(trips))
        self.demands = amounts("demands", 6 / count if demands is None else demands, count)
        most = None if paths is None else checks.integer("paths", paths, 1, MAX_PATHS)
        routes = {trip: network.routes(trip[0], trip[1], most) for trip in dict.fromkeys(trips)}
        self.paths = [[nodes for nodes, _ in routes[trip]] for trip in self.trips]
        self.domains = tuple(map(functools.cache(Simplex), map(len, self.paths), self.demands))
        self.statistics = int(self.offsets[-1])

        used = sorted({link for found in routes.values() for _, way in found for link in way})
        self.slopes, self.intercepts = shared(self.payoff_scale * network.costs[used].T)
        self._incidence = {  # [link, path]
            trip: np.array([np.isin(used, way) for _, way in found], float).T
            for trip, found in routes.items()
        }
        links = {trip: list(map(np.flatnonzero, each.T)) for trip, each in self._incidence.items()}
        ways = [way for trip in self.trips for way in links[trip]]
        self._ends = shared(np.cumsum([0, *map(len, ways)]), np.int64)
        self._links = shared(np.concatenate(ways), np.int64)
        self._declare_bounds(1.5 if randomize else 1.0)

    def _declare_bounds(self, growth: float) -> None:
        tours, slopes = self._incidence, growth * self.slopes
        heaviest, even = np.zeros((2, len(slopes)))  # loads on the links
        touched = {trip: tour.any(axis=1) for trip, tour in tours.items()}
        shares = {trip: tour.mean(axis=1) for trip, tour in tours.items()}
        for trip, demand in zip(self.trips, self.demands, strict=True):
            heaviest += demand * touched[trip]
            even += demand * shares[trip]
        marginal = slopes * (heaviest + self.demands.max()) + growth * self.intercepts
        self.gradient_bound = max(float(np.linalg.norm(marginal @ tour)) for tour in tours.values())
        travellers = collections.Counter(self.trips)

        def sensitivity(trip: Any) -> float:
            pulls = [
                (n + 3 * (trip == each)) ** 0.5 * tours[each] for each, n in travellers.items()
            ]
            return norm_bound((tours[trip].T * slopes) @ np.hstack(pulls))

        self.lipschitz = max(map(sensitivity, tours))
        latency = self.slopes * even + self.intercepts
        self.gradient_scale = typical(max((latency @ tour).max() for tour in tours.values()))
        self.loss_scale = self.gradient_scale * float(self.demands.max())

    def _drawn(self, rng: Any) -> dict[str, Any]:
        slopes = self.slopes * uniform(rng, 0.5, 1.5, len(self.slopes))
        intercepts = self.intercepts * uniform(rng, 0.5, 1.5, len(self.slopes))
        return {"slopes": slopes, "intercepts": intercepts}

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        return _Traffic(
            batch.lanes,
            stage=stage,
            slopes=in_lanes(stacked(instances, "slopes"), batch),
            intercepts=in_lanes(stacked(instances, "intercepts"), batch),
            ends=self._ends,
            links=self._links,
            latency=batch.zeros(len(self.slopes)),
            own=batch.zeros(len(self.slopes)),
        )

    def for_runs(self, instances: Sequence[Self]) -> Self | None:
        """Its slopes are (runs, 1, links), and so it has a Hessian per run."""
        if self.offsets[-1] > 256:  # each seat would hold a copy of its Hessian
            return None
        return self.instance(slopes=stacked(instances, "slopes")[:, None])

    def _hessian(self, seat: int) -> Array:
        tour = self._incidence[self.trips[seat]]
        return 2 * (tour.T * self.slopes) @ tour

    def _reply(self, seat: int, x: Array, g: Array) -> Array:
        hessian = self._hessian(seat)
        return minimize_on_simplex(hessian, g - times(hessian, x), self.demands[seat])

    def _saving(self, seat: int, x: Array, g: Array) -> Array:
        step = x - self._reply(seat, x, g)
        g = g - g.min(axis=-1, keepdims=True)  # a cost that all paths share only adds rounding
        return dot(step, g - times(self._hessian(seat), step) / 2)

    def best_reply(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._reply(seat, joint[..., self.own(seat)], gradient[..., self.own(seat)])

    def gain(self, seat: int, joint: Array, gradient: Array) -> Array:
        return self._saving(seat, joint[..., self.own(seat)], gradient[..., self.own(seat)])

    def gap(self, joint: Array, gradient: Array) -> Array:
        alike = runs_of(zip(self.trips, self.demands, strict=True))
        return self._summed(self._saving, alike, joint, gradient)

    def hindsight(self, account: int, tally: Tally) -> tuple[Array, Array]:
        """The mean loss of a fixed split u is u'Hu/2 + <q, u>, with q the mean of g - Hx."""
        hessian, count = self._hessian(account), np.maximum(tally.count, 1)[..., None]
        linear = (tally.pull - times(hessian, tally.statistics[..., self.own(account)])) / count
        best = minimize_on_simplex(hessian, linear, self.demands[account])
        return tally.loss - tally.count * dot(best, linear + times(hessian, best) / 2), best
