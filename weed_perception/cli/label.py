"""`label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import options
from weed_perception.errors import InputError


def label(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A folder of photographs, a video or a bag.")
    ],
    out: Annotated[Path, Option(help="A new folder for the photographs and their drafts.")],
    count: Annotated[int, Option(min=1, max=200, help="How many frames to pick.")] = 5,
    crop: options.Crop = None,
    model: options.Model = None,
    masks: Annotated[
        bool, Option("--masks", help="Write PNG masks in place of LabelMe polygons.")
    ] = False,
    topic: options.Topics = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Pick the frames most worth labelling, and write drafts to correct.

    With no model for the crop, every plant is drafted as a weed.
    """
    from weed_perception.classes import FALLOW
    from weed_perception.formats.labels.drafts import draft_folder, write_draft
    from weed_perception.formats.model_file import shipped
    from weed_perception.formats.results import as_json
    from weed_perception.replay.picking import Frames, most_worth_labelling
    from weed_perception.settings import Settings
    from weed_perception.vision.segmenter import Segmenter

    settings = Settings().with_segmenter(crop, model)
    segmenter = Segmenter(
        settings if model or settings.crop in shipped() else Settings(crop=FALLOW)
    )
    frames = Frames(source, tuple(topic or ()))
    if source.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out}: holds the input; choose another --out")
    with draft_folder(out, force) as folder, options.progress("frames") as report:
        names = most_worth_labelling(frames, segmenter, count, report)
        for name, rgb in frames.named(names):
            write_draft(folder, name, rgb, segmenter.segment(rgb).source_mask(), masks)
    few = [f"only {len(names)} frames are usable and new"] * (len(names) < count)
    options.tell_notes(frames.notes + few)
    summary = f"{out}: model-labelled drafts to correct, best first: {', '.join(names)}"
    print(as_json({"frames": names, "notes": frames.notes + few}) if json else summary)
