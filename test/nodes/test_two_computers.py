import time

import pytest

from support.two_computers import BOXED, OWN, POSSIBLE, TwoComputers


@pytest.mark.skipif(not POSSIBLE, reason="needs root, iproute2 and libfaketime")
def test_a_cut_link_or_a_skewed_clock_closes_only_that_computer_s_nozzles(tmp_path):
    with TwoComputers(tmp_path) as robot:
        # By its stamps alone, a clock 0.1 s slow looks like a slow camera.
        for change, broken, sound, words in (
            (robot.link, False, True, "the computer box has been silent"),
            (robot.skew, -0.1, 0, "s behind; synchronise it"),
        ):
            robot.until_spraying(OWN, BOXED)
            change(broken)
            closed = robot.until_told(words) + 0.3
            time.sleep(1)
            robot.until_spraying(OWN)
            assert robot.opened_since(closed) <= OWN
            assert any("nozzles 12-23" in status for _, status in robot.since(closed, "status"))
            change(sound)
        robot.until_spraying(OWN, BOXED)
