"""Users' own games and learners."""

from regretgym.custom.checking import ContractError, check_game, check_learner
from regretgym.custom.compiling import jit
from regretgym.custom.games import game

__all__ = ["ContractError", "check_game", "check_learner", "game", "jit"]
