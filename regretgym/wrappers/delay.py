"""Late feedback."""

from typing import Any

from regretgym import delays
from regretgym.wrappers.base import ChannelWrapper


class Delay(ChannelWrapper):
    """Feedback from round s with delay k can first be used in round s+1+k.

    A delay is drawn per message and receiver, the sender included. A reward travels with its
    own message, and what is in flight at the horizon is never paid. Stacked delays add up.

    Args:
        model: a whole number, or a model from `regretgym.delays`.
        order: "causal" holds a message back until all that its sender knew has arrived;
            "fifo", until that sender's earlier messages have; "any" holds nothing back.
            The default is "causal", except for heavy-tailed and lossy models.
    """

    compiled_in = True

    def __init__(self, env: Any, model: Any, order: str | None = None) -> None:
        if not isinstance(model, delays.DelayModel):
            model = delays.Constant(model)
        inner = self.inner_setup(env)
        ordered = any(not isinstance(each, delays.Constant) for each in inner.delays)
        if order is None:
            order = inner.order if ordered else model.default_order
        if ordered and order != inner.order:
            raise ValueError(f"stacked delays share one order, which here is {inner.order!r}")
        super().__init__(env, delays=(*inner.delays, model), order=order)
