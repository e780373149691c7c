"""Kernels against the same source run as NumPy."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretgym.compiled import (
    Col,
    IntRow,
    LinearMap,
    Record,
    Row,
    Vec,
    anywhere,
    exp,
    kernel,
    lane,
    largest,
    linear_map,
    log,
    maximum,
    minimum,
    smallest,
    sqrt,
    total,
    virtual,
    where,
    zeros,
)
from regretgym.compiled.snapshots import Snapshot


class Mixer(Record):
    x: Vec
    row: Row
    counts: IntRow
    col: Col
    weight: float

    @kernel
    def mix(self, y: Vec) -> bool:
        self.x -= self.weight * self.row * y + self.col
        self.row[:] = sqrt(total(self.x**2)) + largest(y) - smallest(-abs(y))
        y[:] = where((y > 0) & (self.x < 0) | (y < -1), log(1 + y * y), maximum(y, -0.5))
        y /= 1 + total(minimum(y, 0.25) ** 2)
        y[0] += self.row
        self.counts[:] = total(self.x >= y)
        return anywhere(self.counts == len(y))

    @kernel
    def exponentiate(self, y: Vec) -> None:
        y[:] = exp(y)

    @kernel
    def relay(self, y: Vec) -> None:
        self.weight += 1
        lane(self, 1).x[:] = 7
        self.hook(y[1:], 2.0)

    @virtual
    def hook(self, y: Vec, factor: float) -> None:
        y *= factor


def mixer(rows, lanes, seed=0, cls=Mixer):
    rng = np.random.default_rng(seed)
    x, row, col = rng.normal(size=(rows, lanes)), rng.normal(size=lanes), rng.normal(size=(rows, 1))
    return cls(lanes, x=x, row=row, col=col, weight=0.3), rng.normal(size=(rows, lanes))


@given(st.integers(1, 50), st.just(1) | st.integers(1, 35), st.integers(0, 99))
def test_a_kernel_means_what_numpy_means(rows, lanes, seed):
    (compiled, y), (plain, z) = mixer(rows, lanes, seed), mixer(rows, lanes, seed)
    assert compiled.mix(y) == Mixer.mix.function(plain, z)
    np.testing.assert_allclose(y, z, rtol=1e-13, atol=1e-14)
    np.testing.assert_allclose(compiled.x, plain.x, rtol=1e-15)
    np.testing.assert_array_equal(compiled.counts, plain.counts)


@given(st.integers(1, 70), st.integers(0, 10))
def test_a_lane_has_the_same_bits_alone_and_in_a_batch(rows, k):
    batch, y = mixer(rows, 11)
    alone = Mixer(1, x=batch.x[:, [k]].copy(), row=batch.row[[k]], col=batch.col, weight=0.3)
    z = y[:, [k]].copy()
    batch.mix(y), alone.mix(z)
    np.testing.assert_array_equal(z[:, 0], y[:, k])


def test_exp_is_within_two_units_in_the_last_place():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-707, 709.7, 50_000), rng.normal(size=50_003)])[None]
    y = x.copy()
    mixer(1, x.size)[0].exponentiate(y)
    assert (np.abs(y - np.exp(x)) <= 2 * np.spacing(np.exp(x))).all()


def test_exp_at_the_edges():
    y = np.array([[0.0, -np.inf, -1000.0, 710.0, np.inf, np.nan]] * 2).reshape(1, -1)
    mixer(1, 12)[0].exponentiate(y)
    np.testing.assert_array_equal(y[0], [1, 0, 0, np.inf, np.inf, np.nan] * 2)


@given(st.integers(1, 60), st.integers(1, 20), st.integers(1, 45))
def test_products_match_numpy_and_do_not_depend_on_the_batch(rows, inner, lanes):
    rng = np.random.default_rng(rows)
    matrix, x, out = (
        rng.normal(size=(rows, inner)),
        rng.normal(size=(inner, lanes)),
        zeros(rows, lanes),
    )
    linear_map([matrix], lanes).apply(out, x)
    np.testing.assert_allclose(out, matrix @ x, atol=1e-13)
    alone = zeros(rows, 1)
    linear_map([matrix], 1).apply(alone, x[:, :1].copy())
    np.testing.assert_array_equal(alone[:, 0], out[:, 0])


def test_a_matrix_per_lane_gives_the_bits_of_a_shared_one():
    rng = np.random.default_rng(0)
    matrices, x, out = rng.normal(size=(11, 3, 50)), rng.normal(size=(50, 11)), zeros(3, 11)
    product = linear_map(list(matrices), 11)
    assert isinstance(product, LinearMap)
    product.apply(out, x)
    np.testing.assert_allclose(out, np.einsum("kij,jk->ik", matrices, x), atol=1e-14)
    for k in range(11):
        alone = zeros(3, 1)
        linear_map([matrices[k]], 1).apply(alone, x[:, [k]])
        np.testing.assert_array_equal(alone[:, 0], out[:, k])


def test_windows_scalars_and_python_methods():
    record, y = mixer(3, 4)
    before, x = y.copy(), record.x.copy()
    record.relay(y)
    x[:, 1] = 7
    np.testing.assert_array_equal(record.x, x)
    np.testing.assert_array_equal(y, before * [[1], [2], [2]])
    assert record.weight == 1.3


class Failing(Mixer):
    def hook(self, y, factor):
        raise KeyError("from Python")


class Refusing(Mixer):
    @kernel
    def hook(self, y, factor):
        raise ArithmeticError("from a kernel")


@pytest.mark.parametrize(("cls", "error"), [(Failing, KeyError), (Refusing, ArithmeticError)])
def test_errors_reach_the_caller(cls, error):
    record, y = mixer(2, 2, cls=cls)
    with pytest.raises(error, match="from"):
        record.relay(y)


@pytest.mark.parametrize(
    "wrong",
    [np.zeros((2, 5)), np.zeros(4), np.zeros((2, 4), np.float32), np.zeros((4, 2)).T, [[0.0]]],
)
def test_arguments_are_checked(wrong):
    with pytest.raises((TypeError, ValueError), match="argument"):
        mixer(2, 4)[0].mix(wrong)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 5))])
def test_copies_keep_views_of_one_array_together(duplicate):
    x = zeros(3, 4)
    original = Mixer(4, x=x, row=x[2], col=np.ones((3, 1)))
    twin = duplicate(original)
    twin.relay(zeros(3, 4))
    assert twin.row.tolist() == [0, 7, 0, 0]
    assert not original.x.any()


def test_a_snapshot_restores_until_an_array_is_swapped():
    record, y = mixer(2, 3)
    x, snapshot = record.x.copy(), Snapshot(record)
    record.relay(y)
    assert snapshot.restore()
    assert record.weight == 0.3
    np.testing.assert_array_equal(record.x, x)
    record.x = zeros(5, 3)
    assert not snapshot.restore()
