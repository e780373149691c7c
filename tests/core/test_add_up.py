"""Sums over coordinates round alike in any batch."""

import numpy as np
import pytest

from regretgym.core.problem import add_up


@pytest.mark.parametrize("runs", [1, 8, 300])
@pytest.mark.parametrize("order", "CF")
def test_add_up_adds_in_order_in_any_layout(runs, order):
    values = np.random.default_rng(0).normal(size=(runs, 3, 40)).copy(order)
    assert np.array_equal(add_up(values), sum(values[..., i] for i in range(40)))
