"""Every check, in the order in which their faults should be mended."""

from collections.abc import Callable, Iterator

from weed_perception.doctor import machine, survey
from weed_perception.doctor.finding import Finding
from weed_perception.doctor.installation import installation
from weed_perception.errors import InputError
from weed_perception.observer import Observer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.planner import Planner

_ASSUMED_FPS, _ASSUMED_TRANSPORT_S = 30, 0.03
_LIVE_NEEDS = "ROS 2", "messages", "tf"


def checkup(
    describe: Callable[[], Settings], listen: Callable[[Settings], survey.Survey] | None
) -> Iterator[Finding]:
    try:
        settings = describe()
        Planner(settings, cameras := Cameras(settings))
    except InputError as error:
        yield from installation(Settings())
        yield Finding("description", "fail", str(error), "mend it; docs/settings.md lists all")
        return
    installed = [*installation(settings)]
    yield from installed
    sizes = len(settings.cameras), settings.boom.nozzles, settings.boom.width
    yield Finding("description", "ok", "cameras {}, nozzles {}, boom {:.2f} m".format(*sizes))
    observer = None
    try:
        observer = Observer(settings, cameras)
        yield machine.model(observer.model, settings)
    except InputError as error:
        remedy = "name a shipped crop or a whole model file; `adapt` makes one for another crop"
        yield Finding("model", "fail", str(error), remedy)

    if listen and not any(f.level == "fail" and f.check in _LIVE_NEEDS for f in installed):
        yield from survey.findings(listen(settings), settings)
    elif cameras.views.keys() != set(settings.cameras):
        detail = "coverage and speed were not checked, since they need each camera's lens"
        yield Finding("cameras", "warn", detail, "start the cameras, and add --live")
    else:
        yield machine.coverage(settings, cameras)
        if observer:
            yield from _estimated_speed(settings, cameras, observer)


def _estimated_speed(settings: Settings, cameras: Cameras, observer: Observer) -> Iterator[Finding]:
    try:
        busy = sum(machine.frame_seconds(observer, cameras, name) for name in settings.cameras)
    except InputError as error:
        yield Finding("model", "fail", str(error), "lower the camera, or narrow its view")
        return
    timing = max(busy, 1 / _ASSUMED_FPS), busy + _ASSUMED_TRANSPORT_S
    highest = machine.highest_speed(settings, cameras, dict.fromkeys(settings.cameras, timing))
    yield machine.speed(highest, f"estimated for {1 / timing[0]:.0f} frames a second", settings)
