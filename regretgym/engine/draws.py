"""Discrete actions: each seat writes a mix, and plays a vertex that is drawn from it."""

import numpy as np

from regretgym.compiled import Random, Record, Vec, bits, inline, kernel, next_double, window
from regretgym.core.stage import rows
from regretgym.core.turns import count_turns, turn
from regretgym.feedback.mailboxes import Mailboxes


class Draws(Record):
    mail: Mailboxes
    randoms: list[Random]  # by group
    mixes: Vec  # the stacked actions before the draws; no rows unless something reads them

    @kernel
    def draw(self) -> None:
        mail, stage = self.mail, self.mail.stage
        for i in range(count_turns(stage.turns) if len(self.mixes) else 0):
            slot, _, k, count = turn(stage.turns, i)
            mix = window(rows(stage, self.mixes, slot), k, count)
            mix[:] = window(rows(stage, stage.action, slot), k, count)
        for i in range(count_turns(mail.turns)):
            slot, seat, k, count = turn(mail.turns, i)
            message = window(mail.outgoing[slot], k, count)
            if len(message.mix):
                message.mix[:] = message.action
            _draw(window(self.randoms[seat], k, count), message.action)


@inline
def _draw(random: Random, x: Vec) -> None:
    """A mix that is not finite, or has no weight, gives NaN, so its run diverges."""
    for k in range(random.lanes):
        left, choice, mass = next_double(bits(random, k)), 0, 0.0
        for j in range(len(x)):
            choice = j if x[j, k] > 0 and mass <= left else choice
            mass += x[j, k]
            x[j, k] = 0
        x[choice, k] = 1 if 0 < mass < np.inf else np.nan
