"""Certified minima of sums, against linear programs and closed forms."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg
from scipy.optimize import linprog

from regretgym import sets
from regretgym.solvers import sums
from regretgym.solvers.blocks import in_blocks
from regretgym.solvers.convex import minimize
from regretgym.solvers.sums import minimize_prefixes
from regretgym.solvers.tangents import UncertifiedError

D, N = 4, 60
COUNTS = np.array([1, 3, N])
RNG = np.random.default_rng(1)
FACES, EYE, NONE = RNG.normal(size=(9, D)), np.eye(D), np.zeros((0, D))
SIGNS = np.array(np.meshgrid(*[[-1.0, 1]] * D)).reshape(D, -1).T


class Diamond:
    """The unit ball of the L1 norm, as a user would write it."""

    @staticmethod
    def project(x):
        sizes = np.sort(abs(x))[::-1]
        level = max(((sizes.cumsum() - 1) / np.arange(1, D + 1)).max(), 0)
        return np.sign(x) * np.maximum(abs(x) - level, 0)

    @staticmethod
    def best_linear(g):
        return EYE[abs(g).argmax()] * (-1 if g[abs(g).argmax()] > 0 else 1)


# Each set, with its inequalities written out again.
SETS = {
    "free": lambda: (sets.Unconstrained(D), NONE, []),
    "box": lambda: (sets.Box(-0.2, 0.3, D), [*EYE, *-EYE], [0.3] * D + [0.2] * D),
    "wide": lambda: (sets.Box(-1e9, 1e9, D), NONE, []),
    "open": lambda: (sets.Box(0, np.inf, D), -EYE, [0] * D),
    "simplex": lambda: (sets.Simplex(D), [*-EYE, [1] * D, [-1] * D], [0] * D + [1, -1]),
    "polytope": lambda: (sets.Polytope(FACES, 0.2), FACES, [0.2] * 9),
    "product": lambda: (
        sets.Product(sets.Simplex(2), sets.Box(0, np.inf, 2)),
        [*-EYE, [1, 1, 0, 0], [-1, -1, 0, 0]],
        [0] * D + [1, -1],
    ),
    "own": lambda: (sets.Custom(Diamond.project, Diamond.best_linear, dim=D), SIGNS, [1] * 2**D),
}


def pieces(name):
    """Each loss is the largest of some affine functions."""
    rng = np.random.default_rng(0)
    a, y = rng.normal(size=(N, 1, D)), rng.normal(size=(N, 1))
    if name == "affine":
        slopes = rng.normal(size=(N, 3, D))
        return np.hstack([slopes, 0 * a]), np.hstack([rng.normal(size=(N, 3)), 0 * y])
    if name == "hinge":
        return np.hstack([0 * a, -a - 0.5]), np.hstack([0 * y, 1 + 0 * y])
    return np.hstack([0.9 * a, -0.1 * a]), np.hstack([-0.9 * y, 0.1 * y])  # pinball


def terms_of(slopes, offsets, l1=0.0):
    def terms(which, x):
        values = np.einsum("ikj,ij->ik", slopes[which], x) + offsets[which]
        steepest = slopes[which, values.argmax(axis=1)]
        return values.max(axis=1) + l1 * abs(x).sum(axis=1), steepest + l1 * np.sign(x)

    return terms


def by_program(slopes, offsets, l1, rows, levels):
    """Over x, a bound on each |x_j|, and a bound on each loss."""
    n, k = offsets.shape
    system = np.block(
        [
            [slopes.reshape(-1, D), np.zeros((n * k, D)), -np.eye(n).repeat(k, axis=0)],
            [np.vstack([EYE, -EYE]), -np.vstack([EYE, EYE]), np.zeros((2 * D, n))],
            [np.array(rows), np.zeros((len(levels), D + n))],
        ]
    )
    costs = np.r_[np.zeros(D), np.full(D, n * l1), np.ones(n)]
    limits = np.r_[-offsets.ravel(), np.zeros(2 * D), levels]
    return linprog(costs, system, limits, bounds=(None, None)).fun


@pytest.mark.parametrize("where", SETS)
@pytest.mark.parametrize(("name", "l1"), [("hinge", 0.05), ("pinball", 0), ("affine", 0)])
def test_kinked_sums_reach_a_linear_programs_value(name, l1, where):
    (domain, rows, levels), (slopes, offsets) = SETS[where](), pieces(name)
    points, values = minimize_prefixes(terms_of(slopes, offsets, l1), domain, COUNTS)
    wanted = [by_program(slopes[:n], offsets[:n], l1, rows, levels) for n in COUNTS]
    np.testing.assert_allclose(values, wanted, rtol=2e-9, atol=1e-10)
    assert (np.array(rows) @ points.T <= np.array(levels)[:, None] + 1e-12).all()


def test_the_units_of_the_features_do_not_matter():
    slopes, offsets = pieces("pinball")
    wanted = by_program(slopes, offsets, 0, NONE, [])
    terms = terms_of(slopes * [1e-9, 1, 1e6, 1e9], offsets)
    assert minimize_prefixes(terms, sets.Unconstrained(D), COUNTS)[1][-1] == pytest.approx(
        wanted, 2e-9
    )


def test_squares_on_repeated_features_reach_least_squares():
    a, y = RNG.normal(size=(N, 3))[:, [0, 1, 2, 0]] + [0, 0, 100, 0], RNG.normal(size=N)

    def terms(which, x):
        miss = (a[which] * x).sum(axis=1) - y[which]
        return miss**2, 2 * miss[:, None] * a[which]

    wanted = [((a[:n] @ linalg.lstsq(a[:n], y[:n], 1e-12)[0] - y[:n]) ** 2).sum() for n in COUNTS]
    found = minimize_prefixes(terms, sets.Unconstrained(D), COUNTS)[1]
    np.testing.assert_allclose(found, wanted, rtol=2e-9, atol=1e-10)


@pytest.mark.parametrize("blocks_fail", [False, True])
def test_squares_with_an_l1_term_reach_the_soft_threshold_in_blocks(blocks_fail, monkeypatch):
    y, lengths = np.random.default_rng(0).normal(size=(240, 8)) + np.arange(8) / 8, []

    def terms(which, x):
        return ((x - y[which]) ** 2 / 2 + 0.5 * abs(x)).sum(axis=1), x - y[which] + 0.5 * np.sign(x)

    def watched(terms, edges):
        lengths.append(np.diff(edges).max())
        return in_blocks((lambda _, x: (np.nan, np.nan)) if blocks_fail else terms, edges)

    monkeypatch.setattr(sums, "in_blocks", watched)
    counts = [157, 158, 240]
    found = minimize_prefixes(terms, sets.Unconstrained(8), counts)[1]
    for n, value in zip(counts, found, strict=True):
        best = np.sign(mean := y[:n].mean(axis=0)) * np.maximum(abs(mean) - 0.5, 0)
        assert value == pytest.approx(terms(np.arange(n), np.tile(best, (n, 1)))[0].sum(), 2e-9)
    assert max(lengths) > 2


def test_exponentials_that_overflow_on_the_way_reach_poisson_regression():
    data = sm.datasets.randhie.load_pandas()
    a, y = sm.add_constant(data.exog.to_numpy()[::40]), data.endog.to_numpy()[::40]

    def terms(which, x):
        level = (a[which] * x).sum(axis=1)
        return np.exp(level) - y[which] * level, (np.exp(level) - y[which])[:, None] * a[which]

    fitted = a @ sm.Poisson(y, a).fit(disp=0).params
    found = minimize_prefixes(terms, sets.Unconstrained(10), [1, 2, 5, 17, 90, len(y)])[1]
    assert found[-1] == pytest.approx((np.exp(fitted) - y * fitted).sum(), 1e-8)


def test_a_gentle_slope_is_followed_to_its_end():
    def terms(which, x):
        lines = np.stack([1 - x[:, 0], 0.5 - 1e-10 * x[:, 0], x[:, 0] - 4e9])
        return lines.max(axis=0), np.array([-1, -1e-10, 1])[lines.argmax(axis=0), None]

    assert minimize_prefixes(terms, sets.Unconstrained(1), [1])[1] == pytest.approx(0.1, 1e-4)


def logarithms(which, x):
    return -np.log1p(x[:, 0]), -1 / (1 + x)


@pytest.mark.parametrize(
    "terms",
    [
        logarithms,
        lambda _, x: (-np.log(np.log(3 + x[:, 0])), -1 / (3 + x) / np.log(3 + x)),
        lambda i, x: ((-1) ** i * x[:, 0] - np.log1p(x[:, 0]), (-1) ** i[:, None] - 1 / (1 + x)),
    ],
    ids=["log", "log log", "behind terms that cancel"],
)
@pytest.mark.parametrize("start", [1.0, 1e20])
def test_a_sum_with_no_least_value_has_no_figure(terms, start):
    with pytest.raises(UncertifiedError, match="falls without end"):
        minimize_prefixes(terms, sets.Box(0, np.inf), [2], np.array([start]))


def fading(slope, beside):
    """exp(u) + slope·u, and a loss of v whose least value is 0."""

    def terms(which, x):
        u, v = x[:, 0], x[:, 1] - 1 / 3
        value, gradient = (v**2, 2 * v) if beside == "square" else (abs(v), np.sign(v))
        return np.exp(u) + slope * u + value, np.column_stack([np.exp(u) + slope, gradient])

    return terms


@pytest.mark.parametrize("beside", ["square", "kink"])
@pytest.mark.parametrize(
    "least",
    [
        lambda terms, domain: minimize_prefixes(terms, domain, [1])[1],
        lambda terms, domain: minimize(terms, domain, np.zeros((1, 2)))[1],
    ],
    ids=["task", "game"],
)
def test_a_slope_that_is_left_when_the_rest_has_faded(least, beside):
    assert least(fading(0, beside), sets.Unconstrained(2)) == pytest.approx(0, abs=1e-10)
    assert least(fading(1e-20, beside), sets.Box(-1e20, 1, 2)) == pytest.approx(-1, 1e-8)
    for slope in (1e-14, 1e-40):
        with pytest.raises(UncertifiedError, match="comparator_radius"):
            least(fading(slope, beside), sets.Unconstrained(2))


def test_a_fading_slope_is_followed_across_a_wide_box():
    found = minimize_prefixes(logarithms, sets.Box(0, 1e18), [1])[1]
    assert found == pytest.approx(-np.log(1e18), 1e-9)


@pytest.mark.parametrize("domain", [sets.Box(-5, 7, D), sets.Box(0, np.inf, D)])
def test_a_least_value_of_zero_at_the_middle_itself(domain):
    for root in np.random.default_rng(0).normal(size=(6, D + 1, D)):
        b = (a := root.T @ root).sum(axis=1) * (1 + 2e-16)

        def terms(which, x, a=a, b=b):
            return (x @ a * x).sum(axis=1) / 2 - x @ b + b.sum() / 2, x @ a - b

        assert minimize_prefixes(terms, domain, [1])[1] == pytest.approx(0, abs=1e-13)


@pytest.mark.parametrize("domain", [sets.Box(-0.1, 0.1, 30), sets.Unconstrained(30)])
def test_many_functions_with_one_kink_each(domain):
    a, y = RNG.normal(size=(200, 30)), 2 * RNG.normal(size=200)

    def objectives(which, x):
        miss = (a[which] * x).sum(axis=1) - y[which]
        return abs(miss), np.sign(miss)[:, None] * a[which]

    wanted = np.maximum(abs(y) - abs(a).sum(axis=1) * domain.extent[1][0], 0)
    found = minimize(objectives, domain, np.zeros_like(a), lines=True)[1]
    np.testing.assert_allclose(found, wanted, atol=1e-9)


def test_the_bounded_coordinates_of_an_unbounded_product_keep_their_own_units():
    rng = np.random.default_rng(1344)
    a = rng.normal(size=(60, 6))
    y = (a @ rng.normal(size=6) + rng.normal(size=60))[:15]
    a = a[:15] * [1e-4, 1, 1e4, 1e2, 1, 1e-2]

    def terms(which, x):
        miss = (a[which] * x).sum(axis=1) - y[which]
        return abs(miss), np.sign(miss)[:, None] * a[which]

    domain = sets.Product(sets.Simplex(3), sets.Unconstrained(2), sets.Box(-np.inf, 0.5))
    wanted = linprog(
        np.r_[np.zeros(6), np.ones(30)],
        A_eq=np.vstack([np.hstack([a, np.eye(15), -np.eye(15)]), np.arange(36) < 3]),
        b_eq=np.r_[y, 1],
        bounds=[(0, None)] * 3 + [(None, None)] * 2 + [(None, 0.5)] + [(0, None)] * 30,
    ).fun
    assert minimize_prefixes(terms, domain, [1, 2, 15])[1][-1] == pytest.approx(wanted, 1e-7)
