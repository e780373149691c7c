"""`play` on one seed, for ten times the rounds of `play_one`, per round"""

from benchmarks.play_race import play_cases

CASES = play_cases(seeds=1, scale=20, target=1)
