"""The closed loop in the real Gazebo. `make gazebo` installs it."""

import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from support.cli import COMMAND, figures, refusal
from weed_perception.formats.bags import Bag
from weed_perception.formats.labels.dataset import read_dataset
from weed_perception.formats.labels.names import ClassMap
from weed_perception.vision.overlay import WEED_RGB

SHORT = "simulate", "--gazebo", "--length", 1.5


@pytest.fixture(scope="module")
def driven(gazebo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a <field> & more")
    places = [part for name in ("out", "record", "export") for part in (f"--{name}", folder / name)]
    return folder, figures(*SHORT, "--seed", 3, "--condition", "weeds_per_m2=40", *places)


def test_the_robot_sprays_there_and_back(driven):
    folder, live = driven
    assert live["weeds_reachable"] > 30
    assert live["weeds_hit"] >= 0.85  # a weed is three points here; `make bench` drives further
    assert live["crop_wetted"] <= 0.005
    assert live["saving"] >= 0.7
    assert live["frames_processed"] == live["frames_sent"]
    assert "driven the other way" in (folder / "out/report.html").read_text()


def test_the_recording_replays_to_the_same_score(driven):
    folder, live = driven
    again = figures("run", folder / "record", "--out", folder / "again")
    assert again["weeds_reachable"] == live["weeds_reachable"]
    assert again["weeds_hit"] == pytest.approx(live["weeds_hit"], abs=0.03)
    assert again["saving"] == pytest.approx(live["saving"], abs=0.01)
    bag = Bag(folder / "record")
    assert bag.counts["/camera/image_raw"] == live["frames_sent"]
    bag.close()


def test_the_video_shows_spray_and_masks(driven):
    folder, live = driven
    video, sprayed, masked = cv2.VideoCapture(str(folder / "out/overlay.mp4")), [], []
    while (bgr := video.read()[1]) is not None:
        behind, above = np.hsplit(bgr.astype(int), 2)
        sprayed.append(np.sum(behind[..., 0] - behind[..., 2] > 90))
        masked.append(np.sum(above[..., 2] - above[..., 0] > 0.45 * WEED_RGB[0]))
    assert len(sprayed) == pytest.approx(live["frames_sent"] / 2, abs=1)
    assert (sprayed[0], masked[0]) == (0, 0)
    assert min(max(sprayed), max(masked)) > 1000


def test_the_exported_labels_match_their_frames_and_form_a_data_set(driven):
    exported = driven[0] / "export"
    scores = figures("evaluate", exported, "--crop", "peanut")["iou"]
    assert scores["crop"] > 0.8
    assert scores["weed"] > 0.5
    photos, notes = read_dataset(exported, ClassMap("", "peanut"))  # as `train` does
    assert (len(photos), notes) == (len([*exported.glob("images/*.png")]), [])


def test_photographs_lie_on_the_ground(gazebo, dataset, tmp_path):
    brief = "--condition", "passes=1", "--condition", "video=false", "--speed", 2
    live = figures("simulate", "--gazebo", "--photos", dataset, "--out", tmp_path, *brief)
    assert live["weeds_reachable"] > 20
    assert live["weeds_hit"] >= 0.9
    assert live["crop_wetted"] <= 0.005


@contextmanager
def running(folder):
    """The command, Gazebo's server, and all that the command has started; none may outlive this."""
    command = [COMMAND, *map(str, SHORT), "--condition", "video=false", "--out", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "driving" in process.stderr.readline()
        family = psutil.Process(process.pid).children(recursive=True)
        (server,) = (p for p in family if p.cmdline()[0].startswith("gz sim"))
        yield process, server
    deadline = time.monotonic() + 20
    while left := [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]:
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def test_a_crash_is_named_and_leaves_nothing_behind(gazebo, tmp_path):
    with running(tmp_path) as (process, server):
        server.kill()
        assert process.wait(30) == 2
        assert "error: Gazebo stopped (SIGKILL)" in process.stderr.read()
    assert not any(tmp_path.iterdir())


def test_a_killed_run_leaves_no_process_and_gazebo_kept_to_loopback(gazebo, tmp_path):
    with running(tmp_path) as (process, server):
        # psutil would look in this network namespace, and Gazebo may have its own.
        sockets = {str(link.readlink()) for link in Path(f"/proc/{server.pid}/fd").iterdir()}
        table = [
            row.split() for row in Path(f"/proc/{server.pid}/net/tcp").read_text().splitlines()
        ]
        process.kill()
    assert {row[1][:8] for row in table if f"socket:[{row[9]}]" in sockets} == {"0100007F"}


def test_a_missing_gazebo_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("WEED_PERCEPTION_GAZEBO", str(tmp_path))
    assert "Gazebo is missing" in refusal(*SHORT, "--out", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--gazebo", "--condition", "rtk=true"], "rtk"),
        (["--gazebo", "--speed", 9], "speed"),
        (["--gazebo", "--export", "."], "already exists"),
        (["--gazebo", "--export", "new", "--photos", "."], "only drawn fields"),
        (["--world", "new"], "need --gazebo"),
    ],
)
def test_bad_requests_are_named(tmp_path, arguments, cause):
    assert cause in refusal("simulate", "--out", tmp_path, *arguments)
