"""An as-applied record of a made-up drive."""

import cmath

from support import earth
from support.bags import START
from weed_perception.formats.journal import Journal
from weed_perception.settings import Settings
from weed_perception.spraying.as_applied.logbook import Logbook, fix_from_message
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import SPRAYING, Status
from weed_perception.spraying.valves import ValveState


def drive_record(folder, seconds, radius=None, drift=0.0, jump_at=1e9, fixes_until=1e9, nozzles=1):
    """At 1 m/s, some nozzles are open for the first 0.2 s of each second. The odometry's heading
    drifts by `drift` rad/s, and it starts afresh at `jump_at`. Returns the true pose by time."""
    settings = Settings().changed({"valve.flow": 0.6, "as_applied.antenna": [0.8, -0.1]})
    journal, turn = Journal(folder, 1e9), 1 / radius if radius else 0.0
    logbook = Logbook(
        settings, Cameras(settings), "dry_run", lambda e: journal.append(e.model_dump_json())
    )
    truth = Odometry(START, 0j, 0, 1 + 0j, turn).moved
    for step in range(25 * seconds + 1):
        time, now = step / 25, START + step / 25
        since = jump_at if time >= jump_at else 0
        origin = Odometry(
            START + since, 683_412 + 5e6j * cmath.exp(since * 1j), 1, 1 + 0j, turn + drift
        )
        logbook.add_odometry(origin.moved(time - since), now)
        logbook.add_status(Status(SPRAYING, speed=1.0), now)
        is_open = step % 25 < 5 and time < seconds
        logbook.add_valves(ValveState(now, frozenset(range(nozzles * is_open))))
        if step % 5 == 0 and time <= fixes_until:
            fix = earth.fix_message(now, truth(time).place(0.8 - 0.1j))
            logbook.add_fix(fix_from_message(fix), now)
    logbook.finish(now)
    journal.close()
    return truth
