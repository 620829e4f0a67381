"""`calibrate`."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from weed_perception.cli import options
from weed_perception.errors import InputError

app = Typer(help="Find a camera's mount and the valves' delays.", rich_markup_mode=None)

_GOOD_GROUND_ERROR = 0.003
_FRAMES_TRIED = 10


class Paper(str, Enum):
    a4 = "a4"
    letter = "letter"
    a3 = "a3"
    a2 = "a2"
    a1 = "a1"


@app.command()
def board(
    out: Annotated[Path, Option(help="The PDF or PNG file to write.")],
    paper: Paper = Paper.a4,
    force: options.Force = False,
) -> None:
    """Write the ChArUco board to print."""
    from weed_perception.calibration.board import PX_PER_MM, SHEETS
    from weed_perception.formats.results import result_file

    if out.suffix.lower() not in (".pdf", ".png"):
        raise InputError(f"{out}: must end in .pdf or .png")
    with result_file(out, force) as path:
        page = SHEETS[paper.value].page().convert("1", dither=0)  # type: ignore[arg-type]
        page.save(path, dpi=(25.4 * PX_PER_MM,) * 2)
    print(out)


@app.command()
def mount(
    photo: Annotated[Path, Argument(help="The camera's photograph of the board, or a bag.")],
    at: Annotated[tuple[float, float], Option(help="x and y of the board's centre, in metres.")],
    config: options.Config = None,
    camera: Annotated[str | None, Option(help="Which camera, if there are several.")] = None,
    intrinsics: Annotated[Path | None, Option(help="Its ROS calibration file.")] = None,
    yaw: Annotated[
        float, Option(min=-6.3, max=6.3, help="Radians that FORWARD is turned to the left.")
    ] = 0.0,
    height: Annotated[float, Option(min=0, max=1, help="Of the sheet above the ground.")] = 0.0,
    width: Annotated[float | None, Option(help="Of seven squares as printed, in metres.")] = None,
    topic: options.Topics = None,
    json: options.Json = False,
) -> None:
    """Find a camera's mount from one photograph of the board."""
    import math
    from itertools import islice

    from weed_perception.calibration.mount import Placement, fit_mount
    from weed_perception.formats.bags import is_bag
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.lens import lens_from_message, read_lens
    from weed_perception.formats.results import as_json
    from weed_perception.replay.request import Request

    if not all(map(math.isfinite, (*at, yaw, height))):
        raise InputError("--at, --yaw and --height: must be numbers")
    settings = load_settings(config) if config else None
    request = Request(settings, None, None, tuple(topic or ()), speed=1 if is_bag(photo) else None)
    with request.open([photo]) as recording:
        cameras = recording.settings.cameras
        if (camera := camera or (cameras[0] if len(cameras) == 1 else None)) not in cameras:
            raise InputError(f"--camera: name one of {', '.join(cameras)}")
        info = dict(recording.calibrations).get(camera)
        file = intrinsics or (None if info else recording.settings.intrinsics.get(camera))
        if not (file or info):
            raise InputError(f"--intrinsics: {camera} needs a ROS calibration file for its lens")
        lens = read_lens(file) if file else lens_from_message(info)
        own = (p for p in recording.pictures() if p.camera == camera or not recording.image_types)
        cause = "has no frame"
        for picture in islice(own, _FRAMES_TRIED):  # a camera's first frames may be dark
            rgb = picture.pixels()
            try:
                fit = fit_mount(rgb, lens, Placement(*at, yaw, height, width))
                break
            except InputError as error:
                cause = str(error)
        else:
            raise InputError(f"{photo}: {cause}")

    if fit.ground_error > _GOOD_GROUND_ERROR / 2:
        options.tell("note: the board is small in this view; print a larger one with --paper")
    xyz, rpy = ([round(value, 5) for value in part] for part in (fit.mount.xyz, fit.mount.rpy))
    figures: dict[str, Any] = vars(fit) | {"camera": camera, "mount": {"xyz": xyz, "rpy": rpy}}
    snippet = (
        f"# {fit.corners} corners fit to {fit.misfit_px:.2f} pixels; "
        f"about {1000 * fit.ground_error:.1f} mm at the view's edge\n"
        f"    mounts:\n      {camera}:\n        xyz: {_listed(xyz)}\n        rpy: {_listed(rpy)}"
    )
    print(as_json(figures) if json else snippet)


def _listed(values: list[float]) -> str:
    return f"[{', '.join(f'{value:.5f}' for value in values)}]"


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def delay(
    context: Context,
    config: Annotated[
        Path, Option(help="The robot description that the stripes were sprayed with.")
    ],
    nozzle: Annotated[int | None, Option(help="The nozzle that sprayed them.")] = None,
    json: options.Json = False,
) -> None:
    """Find the valve delays from test stripes: --stripe SPEED START END, once for each.

    START is how far the stripe begins ahead of the target's beginning, and END how far it ends
    ahead of the target's end, in metres along the direction of travel.
    """
    from weed_perception.calibration.delay import Stripe, fit_delays
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.results import as_json

    # Typer has no repeatable option of several values.
    groups = [context.args[start : start + 4] for start in range(0, len(context.args), 4)]
    try:
        if any(flag != "--stripe" for flag, *_ in groups):
            raise ValueError
        stripes = [Stripe(float(speed), float(a), float(b)) for _, speed, a, b in groups]
    except ValueError:
        given = " ".join(context.args)
        raise InputError(f"'{given}' is not --stripe SPEED START END, once for each") from None
    fit = fit_delays(load_settings(config), stripes, nozzle)
    snippet = (
        f"# good to about {1000 * fit.error:.0f} ms\n    boom:\n      x: {fit.boom_x:.4f}\n"
        f"    valve:\n      open_delay: {fit.open_delay:.4f}\n"
        f"      close_delay: {fit.close_delay:.4f}"
    )
    print(as_json(vars(fit)) if json else snippet)
