"""Many inputs at once, on this computer or a Dask cluster."""

import hashlib
import json
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_perception.errors import InputError
from weed_perception.formats.bags import is_bag
from weed_perception.formats.images import files_in, natural_order
from weed_perception.formats.results import as_json, refuse_to_replace, result_file
from weed_perception.replay.files import distinct_names
from weed_perception.replay.request import Request, is_video
from weed_perception.replay.run import run
from weed_perception.scoring.page import write_page


def split_inputs(paths: list[Path]) -> dict[str, list[Path]]:
    """A job for each bag, video and folder, and one for all loose photographs."""
    whole, loose = [], []
    for path in dict.fromkeys(path.absolute() for path in paths):
        if path.is_dir() and not is_bag(path):
            children = sorted((p for p in path.iterdir() if p.name[0] != "."), key=natural_order)
            recordings = [child for child in children if is_bag(child) or is_video(child)]
            whole += recordings + ([path] if files_in(path) or not recordings else [])
        elif is_bag(path) or is_video(path) or (not path.exists() and len(paths) > 1):
            whole.append(path)
        else:
            loose.append(path)
    jobs = [[path] for path in whole] + ([loose] if loose else [])
    names = distinct_names(whole + [Path("photographs")] * bool(loose))
    return dict(zip(names, jobs, strict=True))


def _identity(paths: list[Path], request: Request) -> str:
    """Changes when an input, the model or the request does."""
    models = [request.model, request.settings.model if request.settings else None]
    detectors = request.detector, request.settings.detector if request.settings else None
    models += [Path(name) for name in detectors if name]
    roots = [*paths, *filter(None, models)]
    files = [
        file for root in roots for file in (sorted(root.rglob("*")) if root.is_dir() else [root])
    ]
    stats = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hashlib.sha256(repr((stats, request)).encode()).hexdigest()


def _job(
    paths: list[Path], out: Path, request: Request, force: bool, threads: int | None
) -> dict[str, Any]:
    try:
        identity, earlier = _identity(paths, request), out / "summary.json"
        if earlier.exists() and not force:
            summary: dict[str, Any] = json.loads(earlier.read_text())
            if summary.get("job") == identity:
                return summary | {"outcome": "skipped"}
        return run(paths, out, replace(request, threads=threads), force, job=identity) | {
            "outcome": "done"
        }
    except (InputError, OSError) as error:
        return {"outcome": "failed", "error": str(error)}


@contextmanager
def _executor(jobs: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(jobs) as threads:
            try:
                yield threads
            finally:
                threads.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except ImportError:
        raise InputError(
            "--scheduler: needs Dask; install this package's [cluster] extra"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def _in_own_process(*arguments: Any) -> dict[str, Any]:
    """In a shared pool, an input that crashed its process would fail all the others."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_job, *arguments).result()


def run_batch(
    inputs: dict[str, list[Path]],
    out: Path,
    request: Request,
    force: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> dict[str, Any]:
    """Each input gets a folder in `out`. Workers of a cluster must see the same paths."""
    out = out.absolute()
    index = out / "summary.json"
    if index.exists() and "inputs" not in json.loads(index.read_text()):
        refuse_to_replace(index, force)
    work = _in_own_process if jobs > 1 and not scheduler else _job
    threads = 1 if jobs > 1 or scheduler else None
    results: dict[str, Any] = dict.fromkeys(inputs)
    with _executor(jobs, scheduler) as executor:
        futures = {
            executor.submit(work, paths, out / name, request, force, threads): name
            for name, paths in inputs.items()
        }
        for done, future in enumerate(as_completed(futures), 1):
            name, error = futures[future], future.exception()
            results[name] = (
                {"outcome": "failed", "error": f"{name}: {error!r}"} if error else future.result()
            )
            progress(done, len(futures))
    shown = "outcome", "error", "frames", "frames_held", "pulses", "saving", "notes"
    summary = {"inputs": {n: {k: r[k] for k in shown if k in r} for n, r in results.items()}}
    with result_file(out / "report.html", True) as path:
        write_page(path, "batch.html", summary)
    with result_file(index, True) as path:
        path.write_text(as_json(summary))
    return summary
