"""Equilibria of games with any number of players, by following a logarithmic barrier to zero.

Add μ Σₐ wₐ log xₐ to each player's payoff, where w is a fixed interior mix. At an equilibrium of
that game each strategy a of a player with expected payoff v has

    uₐ(x) + μ (wₐ / xₐ - 1) = v,

so nobody gains more than μ by deviating in the original game. For almost every w, degenerate games
included, the solutions form a smooth curve from x = w at μ = ∞ down to μ = 0. The curve may turn
back in μ, so it is followed by arc length, in the coordinates (log x, v, log μ).
"""

from collections.abc import Sequence

import numpy as np

from regretgym.solvers.profiles import Search, StackedGame, normalised, polish

_FIRST_BARRIER = 10.0
_LAST_BARRIER = 1e-15


class _Curve:
    def __init__(self, game: StackedGame, centre: np.ndarray) -> None:
        self.game, self.centre, self.size = game, centre, len(centre)

    def correct(
        self, point: np.ndarray, tangent: np.ndarray, reach: float
    ) -> tuple[np.ndarray, np.ndarray, float, int] | None:
        """Return to the curve by Newton steps across `tangent`, the first no longer than `reach`.

        Gives the point, its tangent, the orientation and the steps used; None if they diverge.
        """
        for steps in range(1, 7):
            system, right = self._equations(point, tangent)
            try:
                move, onward = np.linalg.solve(system, right).T
            except np.linalg.LinAlgError:
                return None
            distance = np.abs(move).max()
            if not distance <= reach:
                return None
            point = point - move
            if distance < 1e-4 + 1e-15 / np.exp(point[-1]):  # Rounding errors grow as 1 / μ.
                return point, onward / np.linalg.norm(onward), np.linalg.slogdet(system)[0], steps
            reach = distance / 2
        return None

    def _equations(self, point: np.ndarray, tangent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bordered Jacobian, with right-hand sides for a Newton step and for the tangent."""
        size, owner, index = self.size, self.game.owner, np.arange(self.size)
        x, barrier = np.exp(point[:size]), np.exp(point[-1])
        slack = barrier * self.centre / x
        system = np.zeros((len(point), len(point)))
        values = self.game.linearise(x, system)
        system[:size, :size] *= x
        system[index, index] = -slack
        system[index, size + owner] = -1
        system[:size, -1] = slack - barrier
        system[size + owner, index] = x
        system[-1] = tangent
        right = np.zeros((len(point), 2))
        right[:size, 0] = values + slack - barrier - point[size + owner]
        right[size:-1, 0] = np.bincount(owner, x) - 1
        right[-1, 1] = 1
        return system, right


def central_path_search(tables: Sequence[np.ndarray]) -> Search:
    """Candidates for a game with payoffs in [0, 1]. The search never ends.

    A curve that is lost or too long gives way to another, with a new centre and more steps.
    """
    rng = np.random.default_rng(0)
    game = StackedGame(tables)
    steps = 300
    while True:
        centre = 0.1 + rng.exponential(size=len(game.owner))
        centre /= np.bincount(game.owner, centre)[game.owner]
        yield from _follow(tables, _Curve(game, centre), steps)
        yield None
        steps += steps // 4


def _follow(tables: Sequence[np.ndarray], curve: _Curve, steps: int) -> Search:
    point = np.concatenate([np.log(curve.centre), np.zeros(len(tables)), [np.log(_FIRST_BARRIER)]])
    tangent = np.zeros(len(point))
    tangent[-1] = -1
    start = curve.correct(point, tangent, reach=2.0)
    if start is None:
        return
    point, tangent, orientation, _ = start
    length, polish_below = 1.0, 1e-3
    for _ in range(steps):
        yield None
        found = curve.correct(point + length * tangent, tangent, reach=min(0.5 * length, 1.0))
        # A reversed orientation or a sharp bend betrays a jump to another branch.
        if found is None or found[2] != orientation or found[1] @ tangent < 0.8:
            length /= 2
            if length < 1e-7:
                break
            continue
        point, tangent, _, effort = found
        if effort <= 3:
            length = min(2 * length, 2 / np.abs(tangent).max())
        x, barrier = np.exp(point[: curve.size]), np.exp(point[-1])
        if not _LAST_BARRIER < barrier < 10 * _FIRST_BARRIER:
            break
        if barrier < polish_below:
            polish_below = barrier / 10
            used = x * x > barrier * curve.centre  # The probability exceeds the slack.
            yield from polish(tables, curve.game.split(x), curve.game.split(used))
    yield normalised(curve.game.split(np.exp(point[: curve.size])))
