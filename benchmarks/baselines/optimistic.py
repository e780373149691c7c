"""Adaptive optimistic dual averaging with additive noise, and the sums for payoff and regret."""


class OptDA:
    """All players lie in one array: (seeds, players, coordinates).

    `field(xp, x, t, draws)` returns each player's loss and gradient. `stream` names the random
    numbers that it needs.
    """

    def __init__(self, seeds, start, domain, field, noise, stream=None, entropic=False):
        self.shape, self.first, self.domain = (seeds, *start.shape), start, domain
        self.field, self.noise, self.entropic = field, noise, entropic
        self.draws = {name: (seeds, *shape) for name, shape in (stream or {}).items()}
        if noise:
            self.draws["normal"] = self.shape

    def start(self, xp):
        vectors = [xp.zeros(self.shape) for _ in range(3)]
        return *vectors, xp.ones(self.shape[:2]), xp.zeros(self.shape[:2]), xp.zeros(self.shape[:2])

    def step(self, xp, state, t, draws):
        total, last, pull, variation, work, paid = state
        rate, project = (1 / xp.sqrt(variation))[..., None], self.domain.project
        if self.entropic:
            y = -rate * (total + last)
            x = self.first * xp.exp(y - y.max(-1, keepdims=True))
            x /= x.sum(-1, keepdims=True)
        else:
            x = project(xp, project(xp, self.first - rate * total) - rate * last)
        loss, true = self.field(xp, x, t, draws)
        g = true + self.noise * draws["normal"] if self.noise else true
        change = g - last
        variation += abs(change).max(-1) ** 2 if self.entropic else dot(xp, change, change)
        total += g
        pull += true
        work += dot(xp, true, x)
        paid += loss
        return total, g, pull, variation, work, paid

    def outcome(self, state):
        """The first player's payoff and linearised regret, per seed."""
        return -state[5][:, 0], (state[4] - self.domain.lowest(state[2]))[:, 0]


def dot(xp, a, b):
    return (a * b)[..., 0] if a.shape[-1] == 1 else xp.einsum("...i,...i", a, b)
