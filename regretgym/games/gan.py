"""A generative adversarial network that learns a covariance matrix."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regretgym.compiled import (
    Fixed,
    Random,
    Vec,
    bits,
    inline,
    kernel,
    random_chisquare,
    shared,
    total,
)
from regretgym.core import checks
from regretgym.core.problem import Array
from regretgym.core.random import Batch
from regretgym.core.stage import Oracle, Stage
from regretgym.games.base import Game, GameOracle, per_lane
from regretgym.games.parameters import definite
from regretgym.sets import Unconstrained


class _Contest(GameOracle):
    """The generator Y loses tr(W(Σ - YZY')) to the critic W, where Z is `latent`."""

    dim: Fixed
    scale: float
    root: Vec  # a square root of the true covariance
    real: Vec  # the covariance of the data
    latent: Vec  # and that of the generator's input; with no rows, the identity
    left: Vec  # scratch
    right: Vec

    @kernel
    def evaluate(self, x: Vec, loss: Vec, gradient: Vec) -> None:
        d, size = self.dim, self.dim**2
        generator, critic, excess = x[:size], x[size:], gradient[size:]
        mixed = generator
        if len(self.latent):
            mixed = gradient[:size]
            _product(mixed, generator, self.latent, d)
        _product(excess, mixed, generator, d)
        excess[:] = self.scale * (excess - self.real)
        loss[1] = total(critic * excess)
        loss[0] = -loss[1]
        for i in range(d):
            for j in range(d):
                self.left[i * d + j] = -self.scale * (critic[i * d + j] + critic[j * d + i])
                self.right[i * d + j] = mixed[j * d + i]
        _product(gradient[:size], self.left, self.right, d)


@inline
def _product(out: Vec, a: Vec, b: Vec, d: int) -> None:
    """out = a b', for d by d matrices laid out row by row."""
    for i in range(d):
        for j in range(d):
            out[i * d + j] = total(a[i * d : (i + 1) * d] * b[j * d : (j + 1) * d])


class CovarianceGAN(Game):
    """A linear generator Y (player 0) loses tr(W(Σ - YY')) to a quadratic critic W (player 1).

    Both are unconstrained d by d matrices, laid out row by row. Zero-sum, but neither convex
    in Y nor monotone. Its best replies are not certified, so results have no regret and no
    gap: they report the gradient `residual`, which is 0 at an equilibrium. Play starts at
    Y = I and W = 0. `wrappers.Minibatch` gives feedback from sampled data.

    Source: Hsieh, Iutzeler, Malick and Mertikopoulos, "Explore Aggressively, Update
    Conservatively" (NeurIPS 2020).

    Args:
        covariance: Σ. The default has random eigenvectors, and eigenvalues from 1 to 2.
        dim: d, where no covariance is given. The default is 10.
        instance: the seed of the default covariance.
        payoff_scale: multiplies every payoff.
        randomize: each episode draws new eigenvectors, and eigenvalues uniformly from 1 to 2,
            or within the range of the given covariance's.
    """

    convex = certified = False
    zero_sum = True

    def __init__(
        self,
        covariance: ArrayLike | None = None,
        dim: int | None = None,
        instance: int = 0,
        payoff_scale: float = 1.0,
        randomize: bool = False,
    ) -> None:
        super().__init__(payoff_scale, randomize)
        rng = np.random.default_rng(checks.integer("instance", instance))
        if covariance is None:
            self.dim = checks.integer("dim", 10 if dim is None else dim, 1, 1000)
            self._spectrum = 1.0, 2.0
            self.covariance = self._random_covariance(rng)
        else:
            self.covariance = definite("covariance", covariance)
            self.dim = len(self.covariance)
            if dim not in (None, self.dim):
                raise ValueError(f"dim={dim}, but the covariance has {self.dim} rows")
            values = np.linalg.eigvalsh(self.covariance)
            self._spectrum = values[0], values[-1]
        self.domains = (Unconstrained(self.dim**2),) * 2
        # Those of random play in the RL view, whose entries reach 10 by default.
        self.gradient_scale = self.payoff_scale * (30 * self.dim + self._spectrum[1])
        self.loss_scale = self.gradient_scale * 8 * self.dim**0.5

    def _random_covariance(self, rng: np.random.Generator) -> Array:
        basis = np.linalg.qr(rng.normal(size=(self.dim, self.dim)))[0]
        matrix = basis * rng.uniform(*self._spectrum, self.dim) @ basis.T
        return shared((matrix + matrix.T) / 2)

    def draw(self, rng: np.random.Generator) -> Self:
        return self.instance(covariance=self._random_covariance(rng))

    @property
    def root(self) -> Array:
        """The symmetric square root of Σ."""
        values, basis = np.linalg.eigh(self.covariance)
        return basis * np.sqrt(values) @ basis.T

    @property
    def equilibrium(self) -> Array:
        """One equilibrium, stacked: Y = √Σ and W = 0."""
        return np.concatenate([self.root.ravel(), np.zeros(self.dim**2)])

    @functools.cached_property
    def starts(self) -> tuple[Array, ...]:
        return np.eye(self.dim).ravel(), np.zeros(self.dim**2)

    def restricted(self, account: int) -> bool:
        return True

    def oracle(self, instances: Sequence[Self], stage: Stage, batch: Batch) -> Oracle:
        root = per_lane(instances, batch, lambda game: game.root.ravel())
        real = per_lane(instances, batch, lambda game: game.covariance.ravel())
        fields = self._fields(stage, batch, "left", "right")
        return _Contest(batch.lanes, root=root, real=real, latent=batch.zeros(0), **fields)

    def minibatch(self, oracle: Any, batch: Batch, random: Random, size: int) -> Oracle:
        fields = self._fields(oracle.stage, batch, "left", "right", "real", "latent")
        return _Minibatch(batch.lanes, root=oracle.root, random=random, size=size, **fields)

    def _fields(self, stage: Stage, batch: Batch, *matrices: str) -> dict[str, Any]:
        zeros = {name: batch.zeros(self.dim**2) for name in matrices}
        return {"stage": stage, "dim": self.dim, "scale": self.payoff_scale, **zeros}


class _Minibatch(_Contest):
    """Each round replaces Σ and Z by the second moments of `size` samples."""

    random: Random
    size: int

    @kernel
    def reveal(self) -> None:
        self.scatter(self.right)
        _product(self.left, self.root, self.right, self.dim)
        _product(self.real, self.left, self.left, self.dim)
        self.scatter(self.right)
        for i in range(self.dim):
            for j in range(self.dim):
                self.left[i * self.dim + j] = self.right[j * self.dim + i]
        _product(self.latent, self.left, self.left, self.dim)

    @kernel
    def scatter(self, out: Vec) -> None:
        """Draw B, where B'B has the law of the second moment of `size` standard normal vectors.

        This is Bartlett's decomposition, whose cost does not grow with `size`.
        """
        d = self.dim
        out[:] = 0
        for i in range(min(d, self.size)):
            for k in range(self.lanes):
                square = random_chisquare(bits(self.random, k), float(self.size - i))
                out[i * d + i, k] = math.sqrt(square)
            self.random.normal(out[i * d + i + 1 : (i + 1) * d])
        out /= math.sqrt(self.size)
