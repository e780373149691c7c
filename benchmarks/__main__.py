"""Print the speed tables: `python -m benchmarks [SECTION ...]`, such as `doors.play`."""

import importlib
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).parent


def spell(value):
    """A duration in seconds."""
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if value >= size or unit == "ns":
            return f"{float(f'{value / size:.3g}'):g} {unit}"


def main(wanted):
    files = [*sorted(HERE.glob("doors/[!_]*.py")), *sorted(HERE.glob("peers/[!_]*.py"))]
    sections = [f"{file.parent.name}.{file.stem}" for file in files]
    if unknown := set(wanted) - set(sections):
        sys.exit(f"unknown section {unknown.pop()!r}: choose from {', '.join(sections)}")
    for section in wanted or sections:
        module, ratios = importlib.import_module(f"benchmarks.{section}"), []
        print(f"\n### {module.__doc__.splitlines()[0]}\n")
        print("| Workload | Against | Ours | Theirs | Speed-up |\n|---|---|--:|--:|--:|")
        for row in module.rows():
            ratios.append(ratio := row["theirs"] / row["ours"])
            missed = f" (target {row['target']}x)" if ratio < (row.get("target") or 0) else ""
            cells = row["workload"], row["against"], spell(row["ours"]), spell(row["theirs"])
            print(f"| {' | '.join(cells)} | {float(f'{ratio:.3g}'):g}x{missed} |", flush=True)
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
