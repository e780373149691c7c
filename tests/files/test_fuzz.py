from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from regretgym.files import read_payoffs, read_table

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
PIECES = [*',,;\t\n\n\r" .-/#{}\\01', '""', "2.5", "1,234", "a", "b c", "nan", "1e999", "sep=;\n"]
junk = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@quick
@given(content=junk)
def test_any_table_is_read_or_refused(saved, content):
    path = saved(content)
    with suppress(ValueError):
        matrix = read_payoffs(path)[0]
        assert matrix.size and np.isfinite(matrix).all()
    with suppress(ValueError):
        table = read_table(path)
        assert np.isfinite(table.numbers([-1])).all()
        assert len(table.labels(0)) == len(table)


@quick
@given(start=st.integers(0, 70), length=st.integers(0, 5), patch=junk)
def test_a_damaged_game_is_read_or_refused(saved, start, length, patch):
    game = 'NFG 1 R "t" { "a" "b" } { { "x" "y" } 1 } "" { { "o" 1, 2/3 } } 1 0'
    with suppress(ValueError):
        payoffs = read_payoffs(saved(game[:start] + patch + game[start + length :], "game.nfg"))
        assert np.isfinite(payoffs).all()


@quick
@given(
    matrix=arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e20, 1e20)),
    style=st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    header=st.booleans(),
    labels=st.booleans(),
    title=st.sampled_from(["", "A game\n", "Game, final\n\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_a_saved_matrix_is_never_misread(saved, matrix, style, header, labels, title, newline):
    delimiter, mark = style
    rows = [[f"{value:.17e}".replace(".", mark) for value in row] for row in matrix]
    if len(rows[0]) == 1 or title.startswith("Game"):
        header = labels = True
    if header:
        rows.insert(0, [f"c{j}" for j in range(len(rows[0]))])
    if labels:
        rows = [[f"r{i}", *row] for i, row in enumerate(rows)]
    content = title + newline.join(map(delimiter.join, rows))
    assert np.array_equal(read_payoffs(saved(content))[0], matrix)
