"""Polytopes, products and half-open boxes, against SciPy's solvers and optimality conditions."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog, minimize, nnls

from regretgym.sets import Ball, Box, Budget, Polytope, Product, Simplex, Unconstrained


def birkhoff(n):
    """Flat, degenerate, and with one equality more than it needs."""
    sums = np.vstack([np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))])
    return np.vstack([sums, -sums, -np.eye(n * n)]), np.repeat([1, -1, 0], [2 * n, 2 * n, n * n])


def scattered(seed, rows, dim):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(rows, dim)) * 10.0 ** rng.integers(-4, 5, (rows, 1))
    return A, A @ rng.normal(size=dim) + np.abs(A).sum(axis=1) * rng.uniform(size=rows)


_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
SYSTEMS = {
    "birkhoff": birkhoff(4),
    "cross": (np.array(list(itertools.product([-1, 1], repeat=5))), np.ones(32)),
    "pyramid": (
        np.vstack([np.c_[np.cos(_TURNS), np.sin(_TURNS), np.ones(12)], [0, 0, -1]]),
        np.r_[np.ones(12), 0],
    ),
    "repeats": ([[1, 1], [2, 2], [1, 1], [-1, 0], [0, -1], [0, 0], [1, 0]], [1, 2, 5, 0, 0, 0, 1]),
    "scattered": scattered(0, 40, 7),
    "unbounded": scattered(1, 5, 4),
    "monotone cone": (np.eye(5, 6) - np.eye(5, 6, 1), np.zeros(5)),
    "slab": ([[1, 2, 0], [-1, -2, 0]], [3, -1]),
}


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_polytope_against_outside_solvers(name, unit):
    A, b = map(np.asarray, SYSTEMS[name])
    domain, rng = Polytope(A, unit * b), np.random.default_rng(0)
    lengths = np.maximum(np.linalg.norm(A, axis=1), 1e-300)
    normals, levels = A / lengths[:, None], b / lengths
    y = rng.normal(size=(24, domain.size)) * np.geomspace(0.1, 100, 24)[:, None]
    y[::2] = y[::2].round()
    for point, x in zip(y, domain.project(unit * y) / unit, strict=True):
        slack = levels - normals @ x
        assert slack.min() > -1e-12
        tight = np.vstack([normals[slack < 1e-10], 0 * x])
        assert nnls(tight.T, point - x)[1] < 1e-11  # the Karush-Kuhn-Tucker conditions
    for g in np.vstack([y[::3], -normals[:4]]):
        found = linprog(g, normals, levels, bounds=(None, None))
        if found.status:
            with pytest.raises(ValueError, match="falls without end"):
                domain.best_linear(g)
            continue
        x = domain.best_linear(g) / unit
        assert g @ x == pytest.approx(found.fun, abs=1e-10)
        slack = levels - normals @ x
        assert slack.min() > -1e-12
        if domain.bounded:
            assert np.linalg.matrix_rank(normals[slack < 1e-10]) == domain.size  # a vertex
            assert np.linalg.norm(x - y[0]) <= domain.reach(unit * y[0]) / unit + 1e-12
    assert domain.bounded == (name not in ("unbounded", "monotone cone", "slab"))


@pytest.mark.parametrize(
    ("polytope", "twin"),
    [
        (Polytope(-np.eye(4), 0, np.ones(4), 2), Simplex(4, 2)),
        (Polytope(np.vstack([-np.eye(3), np.ones(3)]), [0, 0, 0, 5]), Budget(3, 5)),
        (Polytope(np.vstack([np.eye(2), -np.eye(2)]), [3, 4, 1, -2]), Box([-1, 2], [3, 4])),
        (Polytope(-np.eye(2), 0, scale=3), Box(0, np.inf, 2, scale=3)),
        (
            Product(Box(0, 1), Box(2, np.inf), Unconstrained(1)),
            Box([0, 2, -np.inf], [1, 1e999, 1e999]),
        ),
    ],
    ids=repr,
)
def test_the_same_set_spelt_in_two_ways(polytope, twin):
    y = 5 * np.random.default_rng(0).normal(size=(3, 20, twin.size))
    np.testing.assert_allclose(polytope.project(y), twin.project(y), atol=1e-13)
    np.testing.assert_allclose(polytope.extent, twin.extent, atol=1e-13)
    np.testing.assert_allclose(polytope.middle, twin.middle, atol=1e-12)
    assert (polytope.project(y) >= twin.extent[0]).all()
    if twin.bounded:
        np.testing.assert_allclose(polytope.best_linear(y), twin.best_linear(y), atol=1e-13)
        assert polytope.reach(y[0, 0]) == pytest.approx(twin.reach(y[0, 0]))


def test_a_product_by_hand():
    domain = Product(Simplex(2), Ball(5, 2), Box(0, 1))
    np.testing.assert_allclose(domain.project([2, 2, 6, 8, -1]), [0.5, 0.5, 3, 4, 0])
    np.testing.assert_allclose(domain.best_linear([1, 2, 3, 4, -1]), [1, 0, -3, -4, 1])
    assert domain.reach(domain.middle) == pytest.approx((0.5 + 25 + 0.25) ** 0.5)
    assert domain == Product([Simplex(2), Ball(5, 2), Box(0, 1)])


def test_a_half_open_box_by_hand():
    domain = Box([0, -np.inf, -1], [np.inf, 2, 1])
    assert domain.project([-3, 5, 0.5]).tolist() == [0, 2, 0.5]
    assert domain.best_linear([1, -1, 1]).tolist() == [0, 2, -1]
    assert domain.best_linear([0, 0, 1]).tolist() == [0, 2, -1]
    assert domain.middle.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="falls without end"):
        domain.best_linear([-1, -1, 1])


@pytest.mark.parametrize(
    ("domain", "A", "b"),
    [
        (
            Box([0, -0.3, 1], [np.inf, 0.2, np.inf]),
            [[-1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, -1]],
            [0, 0.3, 0.2, -1],
        ),
        (
            Product(Simplex(2), Box(0, np.inf)),
            [[1, 1, 0], [-1, -1, 0], *-np.eye(3)],
            [1, -1, 0, 0, 0],
        ),
        (Polytope(*SYSTEMS["unbounded"]), *SYSTEMS["unbounded"]),
    ],
)
def test_the_part_within_a_ball_against_slsqp(domain, A, b):
    A, b = np.array(A), np.array(b)
    centre, lengths = domain.project(np.zeros(domain.size)), np.linalg.norm(A, axis=1)
    part, y = domain.within(2.0, centre), 3 * np.random.default_rng(0).normal(size=(8, domain.size))

    def room(x):
        return np.r_[(b - A @ x) / lengths, 4 - np.sum((x - centre) ** 2)]

    def least(f):
        return minimize(f, centre, constraints={"type": "ineq", "fun": room}, tol=1e-12).fun

    for g, nearest, best in zip(y, part.project(y), part.best_linear(y), strict=True):
        assert min(room(nearest).min(), room(best).min()) > -1e-12
        assert np.sum((nearest - g) ** 2) <= least(lambda x, g=g: np.sum((x - g) ** 2)) + 1e-6
        assert g @ best <= least(lambda x, g=g: g @ x) + 1e-6


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Polytope([[1], [-1]], [0, -1e-6]), "empty"),
        (lambda: Polytope([[1, 1], [-1, 0], [0, -1]], [-1, 0, 0]), "empty"),
        (lambda: Polytope([[0, 0], [1, 0]], [-1, 0]), "empty"),
        (lambda: Polytope([[1, 1], [-1, 0], [0, -1]], 0), "one point"),
        (lambda: Polytope([[1, 1]], [1, 2]), "b needs 1 entries"),
        (lambda: Polytope([[1, np.nan]], 1), "finite"),
        (lambda: Polytope(np.ones((1, 501)), 1), "at most 500"),
        (lambda: Polytope(sparse.eye(10**6), 1), "entries of A"),
        (lambda: Polytope(np.ones((2000, 500)), 1), "over 160 rows"),
        (lambda: Box(0, None), "np.inf"),
        (lambda: Box(np.inf, np.inf), "low < high"),
        (lambda: Box([0, np.nan], np.inf), "nan"),
        (lambda: Box(0, 1, scale=2), "unbounded"),
        (lambda: Product(Box(0, 1), 3), "takes sets"),
    ],
)
def test_refusals(make, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make()
