"""Outputs that appear whole or not at all, and never replace an earlier one unasked."""

import json
import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from weed_perception.errors import InputError

WEED_SHEET, WEEDIEST, ADVICE = "advice-weeds.jpg", "advice-frame.jpg", "advice.json"
RESULT_NAMES = (
    "masks",
    "frames.jsonl",
    "spray.csv",
    "applied.geojson",
    "results",
    "overlay.mp4",
    WEED_SHEET,
    WEEDIEST,
    ADVICE,
    "report.html",
    "summary.json",  # last, since it marks a finished run
)


def refuse_to_replace(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(
            f"{path}: already exists; choose another place, or replace it with --force"
        )


def check_file(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    refuse_to_replace(path, force)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    with scratch:
        yield Path(scratch.name)


@contextmanager
def result_folder(folder: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch folder, whose results move into `folder` if the block succeeds."""
    earlier = [folder / name for name in RESULT_NAMES if (folder / name).exists()]
    for path in earlier:
        if not (folder / "summary.json").exists():
            # Such as a data set's own masks/, which --force must not be able to delete.
            raise InputError(f"{path}: exists, and is no earlier result; choose another --out")
        refuse_to_replace(path, force)
    with _scratch(folder) as scratch:
        yield scratch
        for path in earlier:
            remove(path)
        for name in RESULT_NAMES:
            if (scratch / name).exists():
                (scratch / name).rename(folder / name)


@contextmanager
def result_file(path: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` if the block succeeds."""
    check_file(path, force)
    with _scratch(path.absolute().parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(figures: dict[str, Any]) -> str:
    """JSON has no NaN, so an unknown figure is null."""
    return json.dumps(_finite(figures), indent=2)
