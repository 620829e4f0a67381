"""Options and terminal output that several commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

Crop = Annotated[str | None, Option(help="The crop to protect, which picks the shipped model.")]
Model = Annotated[Path | None, Option(help="A model file, in place of the shipped one.")]
Detector = Annotated[
    str | None, Option(help="A shipped detector or a file, for boxes; alone, for the spray too.")
]
Species = Annotated[str | None, Option(help="A shipped species model or a file.")]
SpeciesModel = Annotated[
    str | None,
    Option("--species", "--model", help="A shipped species model or a file [seedlings]."),
]
Config = Annotated[Path | None, Option(help="The robot description.")]
Out = Annotated[Path, Option(help="The folder for the results.")]
OutFile = Annotated[Path, Option(help="The model file to write.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Classes = Annotated[
    str,
    Option(help="What labels stand for where files do not say: '1=weed,#00ff00=crop,beet=crop'."),
]
Topics = Annotated[
    list[str] | None, Option("--topic", help="A bag's image topic; one for each camera.")
]


def task_of(model: Path | None) -> str | None:
    """--model may name a shipped detector or species model too, or a file of any kind."""
    from weed_perception.formats import model_file

    named = (task for task in ("detector", "species") if str(model) in model_file.shipped(task))
    return next(named, None) or (model_file.task_of(model) if model else None)


def tell(text: str) -> None:
    print(text, file=sys.stderr)


def tell_notes(notes: list[str]) -> None:
    for note in notes:
        tell(f"note: {note}")


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal; in a log, a line at each tenth once the job has proved slow."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
        ) as bar:
            task = bar.add_task(description)
            yield lambda done, total: bar.update(task, completed=done, total=total or None)
        return
    tenths, due = 0, time.monotonic() + 2

    def report(done: float, total: float) -> None:
        nonlocal tenths
        if total and int(10 * done / total) > tenths and time.monotonic() > due:
            tenths = int(10 * done / total)
            tell(f"{description}: {done / total:.0%}")

    yield report
