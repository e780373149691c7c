import io
import json

import pandas as pd
import pytest

import regretgym as rg
from regretgym.cli import main


def test_list_names_every_env_and_learner(capsys):
    assert main(["list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in listed["envs"]] == rg.ids()
    assert {"OptDA", "AdaDelayDist"} <= {row["name"] for row in listed["learners"]}
    assert all(row["summary"] for rows in listed.values() for row in rows)
    assert main(["list"]) == 0
    assert "Cournot-v0" in capsys.readouterr().out


def test_play_prints_and_saves_what_python_gives(capsys, tmp_path):
    options = ["--set", "costs=[1,2]", "--delay", "Uniform(0,3)", "--noise", "0.5", "--seeds", "3"]
    files = ["--csv", str(tmp_path / "a/a.csv"), "--plot", str(tmp_path / "b/a.png")]
    assert main(["play", "Cournot-v0", "OptDA", "OG(rate=0.1)", *options, *files, "--json"]) == 0
    env = rg.wrappers.GradientNoise(rg.make("Cournot-v0", costs=[1, 2]), 0.5)
    env = rg.wrappers.Delay(env, rg.delays.Uniform(0, 3))
    expected = rg.play(env, [rg.learners.OptDA(), rg.learners.OG(0.1)], 3).regret["player_1"]
    assert json.loads(capsys.readouterr().out)[1]["regret"] == expected[:, -1].mean()
    assert pd.read_csv(tmp_path / "a/a.csv").regret.iloc[-1] == pytest.approx(expected[-1, -1])
    assert (tmp_path / "b/a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "words",
    [
        "play Matrix-v0 --plot",
        "benchmark OG --plot",
        "exploit OG --plot",
        "collude --plot",
        "train Matrix-v0 --self-play --plot",
        "report nowhere --against rate --plot",
        "demo --out",
    ],
)
def test_a_figure_that_cannot_be_saved_is_refused_before_the_work(words, capsys):
    assert main([*words.split(), "figure.pgn"]) == 2
    printed = capsys.readouterr()
    assert "unknown figure format 'pgn'" in printed.err and not printed.out


def test_seats_alternate_on_request(capsys):
    assert main(["play", "Cournot-v0", "OGD", "--alternating", "--json"]) == 0
    expected = rg.play(rg.wrappers.Alternating(rg.make("Cournot-v0")), "OGD").payoff["player_0"]
    assert json.loads(capsys.readouterr().out)[0]["payoff"] == expected[0, -1]


def test_tuples_are_payoff_pairs(capsys):
    dilemma = "payoffs=[[(4, 4), (1, 6)], [(6, 1), (2, 2)]]"
    options = ["--set", dilemma, "--rounds", "10", "--json"]
    assert main(["play", "Matrix-v0", "Constant([1, 0])", "Constant([0, 1])", *options]) == 0
    assert [row["payoff"] for row in json.loads(capsys.readouterr().out)] == [10, 60]


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_play_shows_how_the_data_was_read(form, capsys, tmp_path):
    (path := tmp_path / "a.csv").write_text("date,x,y\n2021-03-02,1,ham\n2021-03-01,2,spam\n")
    options = [f"data={path}", "target=y", "loss=logistic", "domain=Ball(1, 1)"]
    command = ["play", "Regression-v0", "OGD", *(f"--set={each}" for each in options)]
    assert main([*command, *form]) == 0
    out, err = capsys.readouterr()
    shown = " ".join((err if form and json.loads(out) else out).split())
    assert "played in order of time" in shown
    assert "spam is y = +1" in shown.replace("'", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Cournot-v0", "OptDa(rat=1)"], "Did you mean 'rate'"),
        (["Cournot-v0", "--set", "costs"], "OPTION=VALUE"),
        (["Cournot-v0", "--delay", "-1"], "negative"),
    ],
)
def test_errors_are_one_line(arguments, cause, capsys):
    assert main(["play", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_the_demo_shows_the_three_uses(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--json"]) == 0
    values = [row["value"] for row in json.loads(capsys.readouterr().out)]
    untrained, optda, ppo, es, nash, stackelberg, ogd, og, random, attacked, bound = values
    assert untrained < optda < nash < nash + 0.7 * (stackelberg - nash) < min(ppo, es)
    assert og < 0.01 < 0.5 < ogd
    assert 0 < 5 * random < attacked < bound
    assert [file.name for file in tmp_path.iterdir()] == ["regretgym-demo.png"]


@pytest.mark.parametrize("command", [["list"], ["reproduce", "--list"]])
def test_output_that_cannot_hold_greek_letters_still_prints(command, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(command) == 0
    out.seek(0)
    assert "\\u" in out.read()


def test_a_benchmark_of_one_part_prints_its_score(capsys):
    card = rg.benchmark("DDA", parts="cournot")
    assert main(["benchmark", "OG", "DDA", "--parts", "cournot"]) == 0
    for text in (repr(card), capsys.readouterr().out):
        assert f"{card.parts['cournot'].score:.2f} (" in text
        assert "n/a" not in text
