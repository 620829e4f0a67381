"""The `weed-perception` command. Each subcommand imports what it needs only when it runs."""

import os
import signal
import sys
from typing import Any

import typer

from weed_perception.cli import (
    adapt,
    advise,
    applied,
    calibrate,
    doctor,
    evaluate,
    explain,
    importing,
    label,
    run,
    simulate,
    species,
    train,
    train_detector,
    train_species,
)
from weed_perception.cli.options import tell
from weed_perception.errors import InputError
from weed_perception.threads import calm_thread_pools

app = typer.Typer(
    help="Tell crop from weed, and time the nozzles.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(applied.applied)
app.command()(evaluate.evaluate)
app.command()(simulate.simulate)
train.app.command()(train_detector.detector)
train.app.command()(train_species.species)
app.add_typer(train.app, name="train")
app.command()(label.label)
app.command()(adapt.adapt)
app.command()(explain.explain)
app.command()(species.identify)
app.command()(advise.advise)
app.command()(train.export)
app.command("import")(importing.import_model)
app.add_typer(calibrate.app, name="calibrate")
app.command()(doctor.doctor)

# Typer does not export it, and where it comes from depends on Typer's version.
_UsageError: Any = typer.BadParameter.__base__

_NEEDS = {
    "rclpy": "ROS 2: run `make setup`, or source a workspace",
    **dict.fromkeys(
        ("torch", "timm", "onnx", "skimage", "diffusers", "sklearn", "imblearn", "shap"),
        "the training libraries: pip install '.[train]'",
    ),
}


def main() -> None:
    calm_thread_pools()
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except _UsageError as error:
        cause = error.format_message()
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except ModuleNotFoundError as error:
        if error.name not in _NEEDS:
            raise
        cause = f"this command needs {_NEEDS[error.name]}"
    tell(f"error: {' '.join(cause.splitlines())}")
    sys.exit(2)
