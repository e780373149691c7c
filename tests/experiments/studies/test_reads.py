"""A cell is played again when anything that it read has changed."""

import os
import shutil
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

import regretgym as rg
from regretgym.experiments.studies import inputs, read_study, reads, report_study
from regretgym.runs import archive

# Each agent plays the number in its own file, which it gets at in its own way.
HEAD = """
import functools, glob, importlib, sqlite3, sys
from pathlib import Path
import numpy as np

class Agent:
    def reset(self, seat, rng): self.x = np.full(1, float(number()))
    def act(self): return self.x
    def receive(self, message): pass

def late(name):
    sys.path.insert(0, str(Path(__file__).parent / "lib"))
    return importlib.import_module(name).X
"""
WAYS = {
    "opened": "def number(): return Path('opened.txt').read_text()",
    "at_import": "X = np.loadtxt('at_import.txt')\ndef number(): return X",
    "cached": "@functools.cache\ndef number(): return Path('cached.txt').read_text()",
    "imported": "def number(): return late('helper')",
    "imported_too": "def number(): return late('helper')",
    "through": "def number(): return late('reader')",
    "listed": "def number(): return len(glob.glob('items/*'))",
    "tested": "def number(): return 1 + Path('optional.txt').exists()",
    "optional": """
        def number():
            try: return Path('optional.txt').read_text()
            except FileNotFoundError: return 1
        """,
}
GAME = """
from pathlib import Path
import regretgym as rg
def make(): return rg.make("Cournot-v0", costs=[float(Path("cost.txt").read_text())] * 2)
"""


def run(path, out):
    return rg.run_study(path, out, workers=1, report=False)


def test_every_way_of_reading_is_seen(write, tmp_path):
    agents = ["Constant(1)", *(f"{way}:Agent" for way in WAYS)]
    path = write(f'rounds = [2, 3]\npairings = "self"\nenvs = ["Cournot-v0"]\nagents = {agents}')
    folder, out = path.parent, tmp_path / "out"
    for way, code in WAYS.items():
        (folder / f"{way}.py").write_text(HEAD + textwrap.dedent(code))
    (folder / "lib").mkdir()
    (folder / "items").mkdir()
    (folder / "lib/reader.py").write_text("from pathlib import Path\nX = Path('x').read_text()")

    def put(x):
        for name in ("opened.txt", "at_import.txt", "cached.txt", "x", f"items/{x}"):
            (folder / name).write_text(str(x))
        (folder / "lib/helper.py").write_text(f"X = {x}")

    put(1)
    frame = run(path, out).to_frame()
    assert (frame.payoff / frame.rounds).tolist() == [1 * (90 - 2)] * 4 * len(agents)
    (folder / "unrelated.txt").touch()
    assert run(path, out).played == 0

    put(2)
    (folder / "optional.txt").write_text("2")
    again = run(path, out)
    assert again.reused == 2
    frame = again.to_frame().query("agent != 'Constant(1)'")
    assert (frame.payoff / frame.rounds).tolist() == [2 * (90 - 4)] * 4 * len(WAYS)
    (folder / "cached.txt").write_text("3")
    assert run(path, out).played == 2


def test_what_an_env_reads_is_seen_by_all_its_cells_and_policies(write, tmp_path):
    pytest.importorskip("stable_baselines3")
    path = write("""
        rounds = 2
        agents = ["Constant(1)", {train = {algorithm = "A2C", steps = 0, opponents = "self"}}]
        pairings = "self"
        envs = ["market:make", "Cournot-v0"]
        """)
    (path.parent / "market.py").write_text(GAME)
    (path.parent / "cost.txt").write_text("10")
    run(path, out := tmp_path / "out")
    records = [archive.read(each, "training")[0] for each in out.glob("policies/*")]
    assert sorted(list(each["reads"]) for each in records) == [[], ["./cost.txt"]]

    moved = shutil.copytree(path.parent, tmp_path / "moved")
    (moved / "cost.txt").write_text("20")
    again = run(moved / path.name, out)
    assert (again.played, again.reused) == (2, 2)
    own = again.to_frame().query("env == 'market:make' and agent == 'Constant(1)'")
    assert own.payoff.tolist() == [2 * (80 - 2)] * 2


def test_a_late_module_is_read_anew_when_the_study_is_checked(write):
    path = write('agents = ["OG"]\nenvs = ["market:make"]')
    (path.parent / "market.py").write_text(
        f"{HEAD}\nimport regretgym as rg\n"
        "def make(): return rg.make('Cournot-v0', max_cycles=late('horizon'))"
    )
    (path.parent / "lib").mkdir()
    for rounds in (5, 50):
        (path.parent / "lib/horizon.py").write_text(f"X = {rounds}")
        assert read_study(path).conditions[0].settings["rounds"] == rounds


SMALL = {"rounds": 3, "agents": ["OG"], "envs": ["Cournot-v0"], "title": "A\u00a0b\u2009c\u200d"}


@pytest.mark.parametrize("name", ["results.csv", "absent.csv", "report.html", "study.json"])
def test_a_folder_with_other_files_of_the_same_names_is_refused(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=f"{name} is not from a study"):
        run(SMALL, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_an_outdated_report_goes_and_other_files_stay(tmp_path):
    mine = [tmp_path / name for name in ("tables/mine.csv", "figures/a.pdf", ".notes.partial")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    rg.run_study(SMALL, tmp_path, workers=1)
    table = tmp_path / "tables/overall-leaderboard.csv"
    run(SMALL, tmp_path)
    assert SMALL["title"] in (tmp_path / "report.html").read_text("utf-8")

    run(SMALL | {"rounds": 4}, tmp_path)
    assert not (tmp_path / "report.html").exists()
    assert {*tmp_path.glob("tables/*"), *tmp_path.glob("figures/*")} == set(mine[:2])
    table.write_text("mine")
    with pytest.raises(FileExistsError, match=table.name):
        report_study(tmp_path, workers=1)
    assert {path.read_text() for path in (*mine, table)} == {"mine"}


@pytest.mark.parametrize("title", ["a\nb", "a\u2028b", "a\0"])
def test_a_title_is_one_line(title):
    with pytest.raises(ValueError, match="one line"):
        read_study(SMALL | {"title": title})


def recorded(group, folder, *paths):
    """They are read on a thread: under pytest's own module, a read looks like a library's."""
    with (recorder := reads.recorder()).recording(group, ()), ThreadPoolExecutor(1) as thread:
        list(thread.map(Path.read_bytes, paths))
    return recorder.reads(folder, ())


@pytest.mark.parametrize("folder", ["..", ".", "sets", "../examples", None])
def test_the_suites_own_source_is_no_read(monkeypatch, tmp_path, folder):
    """Or a cell's file would depend on whether its kernels had to be compiled."""
    package = Path(rg.__file__).parent
    monkeypatch.chdir(package / folder if folder else tmp_path)
    (mine := tmp_path / "mine.txt").touch()
    names = recorded(mine, tmp_path, Path(os.path.relpath(package / "spelling.py")), mine)
    assert "./mine.txt" in names
    assert not [name for name in names if "spelling" in name]


def test_a_module_that_many_cells_read_is_parsed_once_for_each_version(monkeypatch, tmp_path):
    monkeypatch.setattr(inputs, "imports", parse := mock.Mock(wraps=inputs.imports))
    module = tmp_path / "helper.py"
    for parses, library in enumerate(["numpy", "scipy"], 1):
        module.write_text(f"import {library}" + "\n" * parses)
        for _ in range(3):
            assert f"library {library}" in recorded(module / library, tmp_path, module)
        assert sum(call.args[0] == module for call in parse.call_args_list) == parses
