"""`run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from weed_perception.cli import options
from weed_perception.cli.applied import describe_litres
from weed_perception.cli.options import progress, tell


def describe_drive(summary: dict[str, Any], out: Path) -> None:
    from weed_perception.scoring.page import percent

    if "weeds_hit" in summary:
        weeds = (
            f"{summary['weeds_reachable']} reachable; {summary['weeds_unreachable']} unreachable"
        )
        print(f"weeds_hit    {percent(summary['weeds_hit'])} of {weeds}")
        print(f"crop_wetted  {percent(summary['crop_wetted'], 2)}")
    if "saving" in summary:
        drive = f"{summary['pulses']} pulses over {summary['distance']:.1f} m"
        print(f"saving       {percent(summary['saving'])}, with {drive}")
    if "applied" in summary:
        describe_litres(summary["applied"])
    timing = summary.get("frame_ms") or summary["latency_ms"]
    frames = f"{summary['frames']} processed"
    if "frames_sent" in summary:
        frames = f"{summary['frames_processed']} of {summary['frames_sent']} processed"
    print(
        f"frames       {frames}, {summary['frames_held']} held, "
        f"{summary['frames_unreadable']} unreadable"
    )
    print(f"time         {timing['p50']:.1f} ms a frame (p99 {timing['p99']:.1f} ms)")
    spells = [(hold["end"] - hold["start"], hold["reason"]) for hold in summary.get("holds", [])]
    seconds, reason = max(spells, default=(0, ""))
    if seconds >= 0.5:
        print(f"longest hold {seconds:.1f} s, {reason}")
    print(f"report       {out / 'report.html'}")


def run(
    inputs: Annotated[list[Path], Argument(help="Photographs, folders, videos or bags.")],
    out: options.Out,
    crop: options.Crop = None,
    model: options.Model = None,
    detector: options.Detector = None,
    config: options.Config = None,
    topic: options.Topics = None,
    info_topic: Annotated[str | None, Option(help="A bag's camera info topic.")] = None,
    odom_topic: Annotated[str | None, Option(help="A bag's odometry topic.")] = None,
    speed: Annotated[float | None, Option(help="Assume a straight drive at this many m/s.")] = None,
    latency: Annotated[
        float, Option(help="Seconds assumed from an image's arrival to its plan.")
    ] = 0.02,
    mcap: Annotated[bool, Option("--mcap", help="Also write the results as a bag.")] = False,
    video: Annotated[bool, Option("--video", help="Also write overlay.mp4.")] = False,
    jobs: Annotated[int, Option(min=1, max=256, help="Inputs to work on at once.")] = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Segment recordings and plan their spray, as if armed. Needs no ROS and touches no valve."""
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.results import as_json
    from weed_perception.replay import batch
    from weed_perception.replay.request import Request
    from weed_perception.replay.run import run as replay
    from weed_perception.settings import Settings

    if not detector and options.task_of(model) == "detector":
        model, detector = None, str(model)
    request = Request(
        settings=load_settings(config) if config else None,
        crop=crop,
        model=model and model.absolute(),
        image_topics=tuple(topic or ()),
        info_topic=info_topic,
        odom_topic=odom_topic,
        speed=speed,
        latency=latency,
        write_mcap=mcap,
        write_video=video,
        detector=Settings().with_named(detector=detector).detector,
    )
    work = batch.split_inputs(inputs)
    if len(work) == 1 and not scheduler:
        with progress("frames") as report:
            summary = replay(next(iter(work.values())), out, request, force, report)
        options.tell_notes(summary["notes"])
        for frame in summary["unreadable"][:10]:
            tell(f"skipped {frame['name']}: {frame['cause']}")
        print(as_json(summary)) if json else describe_drive(summary, out)
        return

    with progress("inputs") as report:
        summary = batch.run_batch(work, out, request, force, jobs, scheduler, report)
    lines = [f"{name}: {result['outcome']}" for name, result in summary["inputs"].items()]
    print(as_json(summary) if json else "\n".join([*lines, f"report {out / 'report.html'}"]))
    errors = [result["error"] for result in summary["inputs"].values() if "error" in result]
    for error in errors:
        tell(f"error: {error}")
    raise Exit(2 if errors else 0)
