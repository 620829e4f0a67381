"""One recording through the pipeline, into a result folder."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from weed_perception.errors import InputError
from weed_perception.formats.results import result_folder
from weed_perception.pipeline import Pipeline
from weed_perception.replay import timeline
from weed_perception.replay.applied_map import AppliedMap
from weed_perception.replay.outputs import Outputs
from weed_perception.replay.recording import Calibration, Picture, Recording
from weed_perception.replay.request import Request
from weed_perception.scoring.drive_log import DriveLog
from weed_perception.scoring.drive_report import write_drive_results
from weed_perception.scoring.truth import Truth
from weed_perception.spraying.as_applied.logbook import Fix
from weed_perception.spraying.camera import lens_spanning
from weed_perception.spraying.interlocks import model_objection
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import Status
from weed_perception.spraying.valves import ValveState

Progress = Callable[[int, int], object]  # frames done, and in all


class _Replay:
    def __init__(self, recording: Recording, request: Request) -> None:
        self._recording, self._request = recording, request
        self.pipeline = Pipeline(recording.settings)
        self.plans = recording.has_odometry or request.speed is not None
        self.log = DriveLog(recording.settings, self.plans)
        self.log.notes = recording.notes
        for calibration in recording.calibrations:
            self.pipeline.cameras.set_info(*calibration)

    def play(self, outputs: Outputs, applied: AppliedMap | None, progress: Progress) -> None:
        sprayer, log, now = self.pipeline.sprayer, self.log, 0.0

        def on_valves(state: ValveState) -> None:
            log.add_valves(state)
            outputs.add_valves(state)
            if applied and not self._recording.valve_output:
                applied.add_valves(state)

        def on_status(status: Status, now: float) -> None:
            log.add_status(status, now)
            outputs.add_status(status, now)
            if applied and not self._recording.valve_output:
                applied.add_status(status, now)

        if self.plans:
            sprayer.on_valves, sprayer.on_status = on_valves, on_status
        events = self._recording.events()
        if self._request.speed:
            events = timeline.driven_at(events, self._request.speed)
        for now, event in timeline.delayed(events, self._request.latency):
            match event:
                case Picture():
                    self._frame(event, now, outputs, applied)
                    progress(log.frames + log.unreadable_count, self._recording.frames)
                case Odometry():
                    sprayer.add_odometry(event, now)
                    log.add_odometry(event)
                case Calibration(camera) if not self._is_assumed(camera):
                    self.pipeline.cameras.set_info(*event)
                case ValveState():
                    log.add_recorded_valves(event)
                case Truth():
                    log.truth = event
            match event:
                case Odometry() if applied:
                    applied.add_odometry(event, now)
                case ValveState() if applied:
                    applied.add_valves(event)
                case Status() if applied:
                    applied.add_status(event, now)
                case Fix() if applied:
                    applied.add_fix(event, now)
        sprayer.finish()
        if applied:
            applied.finish(now)

    def _is_assumed(self, camera: str) -> bool:
        return bool(self._request.speed) and camera not in self._recording.calibrated

    def _frame(
        self, picture: Picture, now: float, outputs: Outputs, applied: AppliedMap | None
    ) -> None:
        pipeline, camera, settings = self.pipeline, picture.camera, self._recording.settings
        try:
            if picture.message and not self._is_assumed(camera):
                rgb, whole = pipeline.observer.decode(camera, picture.message)
            else:
                rgb, whole = picture.pixels(), None
            if self._is_assumed(camera) and camera not in pipeline.cameras.views:
                width = settings.boom.width / len(settings.cameras)
                lens = lens_spanning(settings, camera, (rgb.shape[1], rgb.shape[0]), width)
                pipeline.cameras.set_lens(camera, lens)
                self.log.notes.append(
                    f"{camera} is uncalibrated, so its view is taken to be {width:g} m wide"
                )
            start = time.perf_counter()
            frame = pipeline.process(rgb, picture.stamp, now, camera, whole)
            milliseconds = 1000 * (time.perf_counter() - start)
        except InputError as error:
            pipeline.conclude(camera, pipeline.observer.model.unreadable(picture.stamp, error), now)
            self.log.add_unreadable(picture.name, str(error))
            return
        outputs.add_frame(picture, rgb, frame, now)
        if applied:
            applied.add_observation(camera, frame.observation)
        self.log.add_frame(frame.fractals, frame.plants, milliseconds)
        self.log.add_view(picture.name, rgb, frame.observation, pipeline.cameras.views.get(camera))


def run(
    paths: list[Path],
    out: Path,
    request: Request,
    force: bool = False,
    progress: Progress = lambda done, total: None,
    job: str = "",
) -> dict[str, Any]:
    """Replay one bag, video or folder, or some photographs, and return the summary."""
    with request.open(paths) as recording:
        replay, settings = _Replay(recording, request), recording.settings
        model = replay.pipeline.observer.model.identity()
        if recording.model and recording.model["sha256"] != model["sha256"]:
            recording.notes.append("this is not the model that ran when the bag was recorded")
        recording.notes += replay.pipeline.observer.notes()
        refusal = model_objection(model["crop"], model["crop_risk"], settings.safety)
        if refusal and replay.plans:
            recording.notes.append(f"planned as if armed, but a robot would refuse: {refusal}")
        with result_folder(out, force) as folder:
            applied = None
            with Outputs(folder, request, settings.cameras, settings.boom.nozzles) as outputs:
                if replay.plans and (recording.has_gnss or any(settings.per_nozzle("flow"))):
                    applied = AppliedMap(recording, replay.pipeline.cameras, folder)
                    outputs.enter_context(closing(applied))
                replay.play(outputs, applied, progress)
            if not replay.log.frames:
                cause = "".join(f": {cause}" for _, cause in replay.log.unreadable[:1])
                raise InputError(f"{paths[0]}: no frame could be read{cause}")
            figures = {
                "input": recording.name,
                "model": model,
                "job": job,
                "latency": request.latency,
                **(applied.export() if applied else {}),
            }
            return write_drive_results(folder, replay.log, figures, "frame_ms")
