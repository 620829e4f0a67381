"""`evaluate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import options
from weed_perception.cli import species as species_commands
from weed_perception.errors import InputError


def evaluate(
    dataset: Annotated[
        Path, Argument(help="Labelled photographs, or a bag or video with --labels.")
    ],
    crop: options.Crop = None,
    model: options.Model = None,
    detector: options.Detector = None,
    species: options.Species = None,
    config: options.Config = None,
    against: Annotated[
        str | None, Option(help="A second model of the same kind to compare.")
    ] = None,
    classes: options.Classes = "",
    split: Annotated[
        str | None, Option(help="train, val or test, where the folder has several.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="Labels for some frames, named by their index.")
    ] = None,
    topic: options.Topics = None,
    out: Annotated[Path | None, Option(help="A folder for a report.")] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Score a segmenter, a detector or a species model against labels."""
    match options.task_of(model):
        case "detector" if not detector:
            model, detector = None, str(model)
        case "species" if not species:
            species = str(model)
    if species or (not (crop or model or detector or config) and species_commands.suits(dataset)):
        if against or labels:
            raise InputError("--against and --labels: go with a segmenter or a detector")
        species_commands.evaluate(dataset, species, split, out, force, json)
        return

    from weed_perception.formats.bags import is_bag
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.labels.names import ClassMap
    from weed_perception.formats.model_file import shipped
    from weed_perception.formats.results import as_json, result_folder
    from weed_perception.replay import evaluation
    from weed_perception.replay.request import Request, is_video
    from weed_perception.scoring import evaluation_report

    if (is_bag(dataset) or is_video(dataset)) != bool(labels):
        raise InputError(
            f"{dataset}: --labels goes with a bag or a video, and each needs the other"
        )
    # Scoring needs no odometry, and a speed spares the choice between its topics.
    request = Request(
        load_settings(config) if config else None,
        crop,
        model,
        tuple(topic or ()),
        speed=1,
        detector=detector,
    )
    with ExitStack() as stack:
        recording = stack.enter_context(request.open([dataset])) if labels else None
        settings = recording.settings if recording else request.resolved()
        models = [evaluation.Evaluation(settings, recording)]
        if against and models[0].observer.model.task == "detector":
            models.append(evaluation.Evaluation(settings.with_named(detector=against), recording))
        elif against:
            choice = (against, None) if against in shipped() else (None, against)
            other = settings.changed(dict(zip(("crop", "model"), choice, strict=True)))
            models.append(evaluation.Evaluation(other, recording))
        class_map = ClassMap(classes, models[0].observer.model.card.crop)
        if recording and labels:
            cases = evaluation.recording_cases(recording, labels, class_map)
        else:
            cases = evaluation.dataset_cases(dataset, class_map, split)
        folder = stack.enter_context(result_folder(out, force)) if out else None
        with options.progress("photographs") as report:
            figures = evaluation.evaluate(cases, models, report)
        if folder:
            evaluation_report.write_evaluation(folder, dataset.name, figures, models[0].gallery)

    options.tell_notes(figures["notes"])
    lines = [
        f"{name:32}" + "".join(f"{c:>14}" for c in cells)
        for name, *cells in evaluation_report.table(figures)
    ]
    lines += filter(
        None, [evaluation_report.verdict(figures), f"report {out / 'report.html'}" if out else ""]
    )
    print(as_json(figures) if json else "\n".join(lines))
