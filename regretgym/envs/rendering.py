"""Showing the last round of an episode."""

from typing import Any

import numpy as np

from regretgym.engine.session import Session

MODES = ("ansi",)


def metadata(name: str) -> dict[str, Any]:
    return {"name": name, "render_modes": list(MODES), "render_fps": 10}


def render(session: Session, mode: str | None) -> Any:
    if mode is None:
        return None
    stage, setup = session.stage, session.setup
    lines = [f"{setup.name}: round {session.played} of {setup.horizon}"]
    for slot in range(setup.problem.slots if session.played else 0):
        action = stage.action[stage.offsets[slot] : stage.offsets[slot + 1], 0]
        shown = np.array2string(action, precision=4, threshold=12)
        lines.append(f"slot {slot}: action {shown}, loss {stage.loss[slot, 0]:.6g}")
    return "\n".join(lines)
