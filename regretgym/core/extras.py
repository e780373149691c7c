"""Optional dependencies."""

import importlib.util


def require(module: str, extra: str) -> None:
    """Raise an error that names the install command, unless the module is installed."""
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(
            f"this needs {module}, which comes with regretgym's {extra!r} extra. "
            f'In a clone of regretgym, run: pip install ".[{extra}]"',
            name=module,
        )
