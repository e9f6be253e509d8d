"""Which tokens are guessed, and how many of them are worth a step's rows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.engine.drafts import Drafter, HitRates
from daat_locus.engine.step_costs import StepCosts


def test_among_similar_lines_the_longest_match_wins():
    lines = [[number, 1, 2, 3, 4, 10 * number, 0] for number in (5, 6, 7)]
    text = [token for line in lines for token in line]
    assert Drafter(HitRates()).guess([*text, 99, *text[:12]])[0][0] == 60


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60))
def test_a_guess_is_what_once_followed_the_last_token(tokens):
    drafter = Drafter(HitRates())
    for length in range(1, len(tokens)):
        drafter.learn(tokens[:length], tokens[length])
    guess = drafter.guess(tokens)
    assert bool(guess) == (tokens[-1] in tokens[:-1]) and all(0 < chance <= 1 for _, chance in guess)
    assert bytes([tokens[-1], *(token for token, _ in guess)]) in bytes(tokens)


@pytest.mark.parametrize(
    ("row_seconds", "doubtful", "sure"), [(0.0005, range(3, 31), range(25, 31)), (0.07, [0], range(3, 31))]
)
def test_a_draft_is_as_long_as_this_machine_makes_it_pay(row_seconds, doubtful, sure):
    costs = StepCosts()
    for rows in [1, 1, 2, 3, 4, 6, 9, 16, 20, 32] * 3:
        costs.learn(rows, 100, 0.1 + row_seconds * (rows - 1))
    assert costs.of(12, 100) == pytest.approx(0.1 + row_seconds * 11, rel=0.15)
    assert costs.best_length(1, 100, [0.5] * 30) in doubtful and costs.best_length(1, 100, [0.99] * 30) in sure
