"""Regret minimizers on the simplex, against the noregret package"""

from functools import partial

from noregret.regret_minimizers import MultiplicativeWeightsUpdate, RegretMatchingPlus

from benchmarks.peers._matrix import rows_against
from regretgym import learners

RATE = 0.25


def theirs(minimizer, predictive, payoffs, rounds):
    first, second = (minimizer(size, is_time_symmetric=True) for size in payoffs.shape)
    for _ in range(rounds):
        x, y = first.next_strategy(predictive), second.next_strategy(predictive)
        first.observe_utility(payoffs @ y)
        second.observe_utility(-(x @ payoffs))
    return first.average_strategy, second.average_strategy


def rows():
    weights = partial(MultiplicativeWeightsUpdate, learning_rate=RATE)
    for learner, minimizer, predictive in [
        (learners.RegretMatchingPlus(), RegretMatchingPlus, False),
        (learners.OptimisticMultiplicativeWeights(RATE), weights, True),
    ]:
        yield from rows_against("noregret", learner, partial(theirs, minimizer, predictive))
