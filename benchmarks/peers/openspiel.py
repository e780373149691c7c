"""Regret matching, against OpenSpiel's"""

from open_spiel.python.algorithms.regret_matching import regret_matching

from benchmarks.peers._matrix import rows_against
from regretgym.learners import RegretMatching


def theirs(payoffs, rounds):
    return regret_matching([payoffs, -payoffs], iterations=rounds - 1, gamma=0)


def rows():
    yield from rows_against("OpenSpiel", RegretMatching(), theirs)
