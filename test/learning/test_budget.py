from hypothesis import given
from hypothesis import strategies as st

from weed_perception.learning.budget import Budget


def run(budget, pace):
    shares = []
    while budget.done < 1:
        shares.append(budget.done)
        budget.count(pace(budget.step))
    return shares


@given(st.floats(1, 100), st.floats(0.05, 0.5), st.floats(0.5, 5))
def test_time_is_kept_even_when_the_machine_slows(seconds, step_s, slowing):
    budget = Budget(seconds)
    shares = run(budget, lambda step: step_s * (slowing if step > 20 else 1))
    assert budget.spent <= seconds + step_s * max(slowing, 1)
    assert shares == sorted(shares)


@given(st.floats(20, 200), st.floats(0.05, 0.5))
def test_a_steady_run_uses_most_of_its_time_and_its_steps_repeat_it(seconds, step_s):
    timed = Budget(seconds)
    shares = run(timed, lambda _: step_s)
    assert timed.spent > 0.7 * seconds
    assert not timed.hurried
    assert run(Budget(steps=timed.step), lambda _: 99.0) == shares
