import numpy as np
import pytest

from regretgym.files import read_payoffs

START = 'NFG 1 R "game" { "a" "b" } '


@pytest.mark.parametrize("strategies", ["{ 2 3 }", '{{"" ""}{"x" "x" "} \\" {\n"}}'])
@pytest.mark.parametrize("comment", ["", '"a { comment\n1 2 \\\\"'])
@pytest.mark.parametrize(
    "body",
    [
        "3/19 .5 0 0 -1e2 +2. 3/19 .5 5 6 7 8",
        '{ { "}" 3/19, .5 } {""-1e2 +2.} { "c" 5,6 } { "d" 7 8 } { "spare" 9 9 } } 1 0 2 1 3 4',
    ],
)
@pytest.mark.parametrize("space", [" ", "\r\n"])
def test_every_form(saved, strategies, comment, body, space):
    content = f"\ufeff{START}{strategies} {comment} {body}".replace(" ", space)
    first, second = read_payoffs(saved(content, "game.nfg"))
    assert first.tolist() == [[3 / 19, -100, 5], [0, 3 / 19, 7]]
    assert second.tolist() == [[0.5, 2, 6], [0, 0.5, 8]]


def test_the_first_players_strategy_changes_fastest(saved):
    content = 'NFG 1 D "" { "" "" "" } { 2 3 4 } ' + " ".join(map(str, range(72)))
    i, j, k = np.indices((2, 3, 4))
    for player, table in enumerate(read_payoffs(saved(content, "game.txt"))):
        assert np.array_equal(table, 3 * (i + 2 * j + 6 * k) + player)


def test_no_outcomes(saved):
    assert not np.any(read_payoffs(saved(START + "{ 1 2 } { } 0 0", "game.nfg")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "expected 'NFG'"),
        ('EFG 2 R "tree"', "strategic form"),
        ('NFG 1 R "game', "never closed"),
        (START + "{ 2 2 } 1 2 3", "expected 8 payoffs.*found 3"),
        (START + "{ 1 1 } 1 2 3", "expected 2 payoffs.*found 3"),
        (START + "{ 2 }", "player 2's strategy"),
        (START + "{ 2 0 }", "player 2's strategy"),
        (START + "{ 1 1 1 }", "2 player"),
        (START + "{ 1000000 1000000 } 1 2", "over the limit"),
        (START + "{ 1 1 }\n1\nnan", "line 3: 'nan' is not a finite"),
        (START + "{ 1 1 } 1 1/0", "'1/0'"),
        (START + "{ 1 1 } 1 1e999", "'1e999'"),
        (START + '{ 1 1 } { { "" 1 } } 1', "2 payoffs in outcome 1"),
        (START + '{ 1 1 } {\n{ "" 1 x } } 1', "line 2: 'x'"),
        (START + '{ 1 2 } { { "" 1 2 } } 1', "expected 2 outcome numbers"),
        (START + '{ 1 1 } { { "" 1 2 } } 2', "from 0 to 1"),
        (START + '{ 1 1 } { { "" 1 2 } } -1', "from 0 to 1"),
    ],
)
def test_refusals(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_payoffs(saved(content, "game.nfg"))
