"""`play` on 1,024 seeds, per seed and round"""

from benchmarks.doors import play


def rows():
    return play.rows(1024)
