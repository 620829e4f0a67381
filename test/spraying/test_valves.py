import pytest
from hypothesis import given
from hypothesis import strategies as st

from weed_perception.spraying.schedule import Pulse, Schedule
from weed_perception.spraying.valves import Valves

TIMES = st.floats(0, 0.3)


@given(st.lists(st.builds(Pulse, st.integers(0, 3), TIMES, TIMES)), TIMES, st.lists(TIMES))
def test_a_valve_is_open_only_inside_a_pulse_of_a_valid_and_fresh_schedule(
    pulses, valid_until, times
):
    valves = Valves(4)
    valves.load(Schedule(0, valid_until, tuple(pulses)), 0, 0)
    for now in sorted(times):
        valves.switch(now, now)
        live = now < min(valid_until, 0.09)
        assert valves.state.open == {p.nozzle for p in pulses if live and p.open <= now < p.close}


@pytest.mark.parametrize(
    ("stamp", "nozzle", "now", "steady", "words"),
    [
        (10, 0, 10.01, 0.1, "expired"),
        (10, 0, 5, 0.01, "clock went back"),
        (11, 0, 10.01, 0.01, "in the future"),
        (10, 4, 10.01, 0.01, "4 nozzles"),
    ],
)
def test_a_doubtful_schedule_is_not_followed(stamp, nozzle, now, steady, words):
    valves = Valves(4)
    valves.load(Schedule(stamp, 100, (Pulse(nozzle, 0, 100),)), 10, 0)
    valves.switch(now, steady)
    assert not valves.state.open
    assert words in valves.state.reason
