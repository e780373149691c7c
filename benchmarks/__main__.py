"""Print the speed tables of docs/benchmarks.md."""

import argparse
import importlib
import statistics
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent
RACES = {
    file.stem: f"benchmarks.{folder}.{file.stem}"
    for folder in ("interfaces", "peers")
    for file in sorted(HERE.glob(f"{folder}/[!_]*.py"))
}


def rounded(value):
    return f"{float(f'{value:.3g}'):g}"


def spell(value):
    """A duration in seconds."""
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if value >= size or unit == "ns":
            return f"{rounded(value / size)} {unit}"


def rows_of(module, texts):
    """A race has `CASES`, a function by workload, or `rows()` if its workloads share their runs."""

    def wanted(workload):
        return all(text.lower() in workload.lower() for text in texts)

    if hasattr(module, "CASES"):
        return (measure() for workload, measure in module.CASES.items() if wanted(workload))
    return (row for row in module.rows() if wanted(row["workload"]))


def print_table(race, texts):
    module, ratios = importlib.import_module(RACES[race]), []
    print(f"\n### {module.__doc__.splitlines()[0]}\n\n`python -m benchmarks {race}`\n")
    for row in rows_of(module, texts):
        ours = [row[key] for key in ("ours", "general") if key in row]
        if not ratios:
            print_row(
                "Workload", "Against", "Ours", "Theirs", *("Speed-up", "At first")[: len(ours)]
            )
            print("|---|---|--:|--:|" + "--:|" * len(ours))
        ratios.append([row["theirs"] / each for each in ours])
        cells = [f"{rounded(ratio)}x" for ratio in ratios[-1]]
        cells[0] += f" (target {row['target']}x)" if ratios[-1][0] < (row["target"] or 0) else ""
        print_row(row["workload"], row["against"], spell(row["ours"]), spell(row["theirs"]), *cells)
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print_row("**Geometric mean**", "", "", "", *(f"**{rounded(each)}x**" for each in means))
    return len(ratios)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("races", nargs="*", help=f"out of {', '.join(RACES)}; by default all")
    parser.add_argument(
        "-k",
        action="append",
        default=[],
        metavar="TEXT",
        help="only workloads whose name has this text; repeat it to narrow them further",
    )
    given = parser.parse_args(arguments)
    if unknown := set(given.races) - set(RACES):
        parser.error(f"unknown race {unknown.pop()!r}: choose from {', '.join(RACES)}")
    # That package needs an older pandas, so it is in no extra.
    every = [race for race in RACES if race != "portfolios" or find_spec("universal")]
    if not sum(print_table(race, given.k) for race in given.races or every):
        parser.error(f"no workload's name has {' and '.join(map(repr, given.k))}")


if __name__ == "__main__":
    main()
