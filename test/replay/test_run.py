import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from support.bags import START, drive_messages, write_bag, write_ros1_bag
from support.cli import call, figures, refusal
from support.encodings import ENCODERS, agreement
from support.fields import field, photo, scenario
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag
from weed_perception.replay.request import Request
from weed_perception.replay.run import run
from weed_perception.scoring.spray import SprayScorer
from weed_perception.settings import Settings

DRIVE = scenario(on=field(3, 1.5), speed=2, image_size=(960, 720))
IMAGES = "/camera/image_raw/compressed"


@pytest.fixture(scope="module")
def records():
    return list(drive_messages(DRIVE))


def replay(tmp_path, source, **options):
    return run([source], tmp_path / "out", Request(crop="peanut", **options), force=True)


def frames(out):
    return [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]


def score(out, start=START):
    with (out / "spray.csv").open() as file:
        rows = list(csv.DictReader(file))
    scorer = SprayScorer(DRIVE.truth.shifted(start), DRIVE.settings)
    return scorer.score(
        scorer.wetted((int(r["nozzle"]), float(r["open"]), float(r["close"])) for r in rows), 0.005
    )


def test_a_folder_as_people_keep_it(tmp_path):
    folder, out, (rgb, labels) = tmp_path / "Feld Süd", tmp_path / "out", photo()
    folder.mkdir()
    for name in ("a.JPG", "a.png", "b é.jpeg"):
        Image.fromarray(rgb).save(folder / name, quality=95)
    for name in (".DS_Store", "._a.JPG", "notes.txt", "broken.jpg"):
        (folder / name).write_text("not a picture")
    summary = figures("run", folder, "--crop", "peanut", "--out", out)
    assert (summary["frames"], summary["frames_unreadable"]) == (3, 1)
    assert summary["frame_ms"].keys() == {"p50", "p99"}
    assert [frame["name"] for frame in frames(out)] == ["a.JPG", "a.png", "b é"]
    assert not (out / "spray.csv").exists()
    for frame in frames(out):
        assert (
            agreement(np.asarray(Image.open(out / "masks" / f"{frame['name']}.png")), labels) > 0.8
        )
        assert frame["cover"]["crop"] == pytest.approx((labels == 1).mean(), rel=0.1)
        assert 1 < frame["fractal_dimension"]["weed"] < 2
        for x0, y0, x1, y1 in (d["box"] for d in frame["detections"] if d["score"] > 0.9):
            assert labels[int(y0) : int(y1), int(x0) : int(x1)].any()


def test_results_are_replaced_only_with_force_and_only_by_a_run_that_succeeds(tmp_path, dataset):
    arguments = "--crop", "peanut", "--out", tmp_path / "out"
    figures("run", dataset, *arguments)
    assert "--force" in refusal("run", dataset, *arguments)
    (tmp_path / "bad.jpg").write_text("x")
    assert "bad.jpg" in refusal("run", tmp_path / "bad.jpg", *arguments, "--force")
    assert len(frames(tmp_path / "out")) == 4
    figures("run", dataset / "images/0.png", *arguments, "--force")
    assert [path.name for path in (tmp_path / "out/masks").iterdir()] == ["0.png"]
    assert "no earlier result" in refusal(
        "run", dataset, "--crop", "peanut", "--out", dataset, "--force"
    )


def test_bad_input_is_one_line(tmp_path, dataset):
    (tmp_path / "robot.yaml").write_text("/**: {ros__parameters: {boom: {spaceing: 1}}}")
    out = "--out", tmp_path / "out"
    assert "--latency" in refusal("run", dataset, "--latency", "soon", *out)
    assert "no crop is named" in refusal("run", dataset, *out)
    assert "boom.spacing" in refusal("run", dataset, "--config", tmp_path / "robot.yaml", *out)
    assert "robot.yaml: damaged" in refusal(
        "run", dataset, "--model", tmp_path / "robot.yaml", *out
    )
    assert "nowhere: no such" in refusal("run", tmp_path / "nowhere", "--crop", "peanut", *out)


def test_run_and_evaluate_import_neither_ros_nor_torch(tmp_path, dataset):
    script = "import sys; sys.modules.update(rclpy=None, torch=None, onnx=None)\n"
    script += "from weed_perception.cli.main import main; main()"
    for command in ("run", "evaluate"):
        arguments = command, dataset, "--crop", "peanut", "--out", tmp_path / command
        subprocess.run([sys.executable, "-c", script, *arguments], check=True)
        assert (tmp_path / command / "report.html").exists()


def test_every_kind_of_bag_gives_the_same_pulses_and_they_hit(tmp_path, records):
    bags = (
        write_bag(tmp_path / "a", records),
        write_bag(tmp_path / "b", records, "SQLITE3", "MESSAGE"),
    )
    sprays = set()
    for bag in (*bags, bags[0] / "a.mcap", write_ros1_bag(tmp_path / "c.bag", records)):
        replay(tmp_path, bag)
        sprays.add((tmp_path / "out/spray.csv").read_text())
    assert len(sprays) == 1
    assert score(tmp_path / "out").weeds_hit >= 0.95
    assert score(tmp_path / "out").crop_wetted == 0


def test_latency_makes_weeds_late(tmp_path, records):
    summary = replay(tmp_path, write_bag(tmp_path / "a", records), latency=0.48)
    assert summary["weeds_late"] > 10
    assert any("too fast" in hold["reason"] for hold in summary["holds"])


def test_a_recorder_on_another_clock_changes_nothing(tmp_path, records):
    replay(tmp_path, write_bag(tmp_path / "a", [(topic, t + 86400, m) for topic, t, m in records]))
    assert score(tmp_path / "out").weeds_hit >= 0.95


def test_the_ground_of_an_unreadable_frame_is_not_sprayed(tmp_path, records):
    pictures = [index for index, record in enumerate(records) if record[0] == IMAGES]
    topic, time, image = records[pictures[25]]
    spoiled = [
        *records[: pictures[25]],
        (topic, time, replace(image, data=image.data[:9])),
        *records[pictures[25] + 1 :],
    ]
    summary = replay(tmp_path, write_bag(tmp_path / "a", spoiled))
    assert [frame["name"] for frame in summary["unreadable"]] == ["000025"]
    assert any("unreadable" in hold["reason"] for hold in summary["holds"])
    passing = time + 0.8 / 2 - 0.015  # when a valve would open on the middle of that frame
    edges = np.loadtxt(tmp_path / "out/spray.csv", delimiter=",", skiprows=1)[:, 1:]
    assert 0.17 / 2 < np.abs(edges - passing).min() < 0.3


def test_without_camera_info_nothing_is_sprayed_and_the_report_says_why(tmp_path, records):
    summary = replay(
        tmp_path, write_bag(tmp_path / "a", [r for r in records if "info" not in r[0]])
    )
    assert summary["pulses"] == 0
    assert "no camera info" in (tmp_path / "out/report.html").read_text()


def test_a_video_or_a_bag_without_odometry_takes_a_speed(tmp_path, records):
    pictures = [record for record in records if record[0] == IMAGES]
    replay(tmp_path, write_bag(tmp_path / "a", pictures), speed=2)
    assert score(tmp_path / "out").weeds_hit >= 0.8  # the frames end before the boom's pass does
    video = cv2.VideoWriter(
        str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (960, 720)
    )
    for _, _, image in pictures:
        video.write(cv2.imdecode(image.data, cv2.IMREAD_COLOR))
    video.release()
    summary = replay(tmp_path, (tmp_path / "drive.avi").rename(tmp_path / "DRIVE.AVI"), speed=2)
    assert summary["frames"] == len(pictures)
    assert "0.48 m wide" in summary["notes"][0]
    assert score(tmp_path / "out", start=-0.03).weeds_hit >= 0.8
    assert score(tmp_path / "out", start=-0.03).crop_wetted == 0


def test_several_topics_are_listed_and_can_be_chosen(tmp_path, records):
    more = [
        (topic.replace("/camera/", "/rear/").replace("odom", "gps"), t, m)
        for topic, t, m in records[:12]
    ]
    bag = write_bag(tmp_path / "a", records[:20] + more)
    with pytest.raises(InputError, match=f"--topic.*{IMAGES}, /rear/image_raw/compressed"):
        replay(tmp_path, bag)
    with pytest.raises(InputError, match="--odom-topic: /gps, /odom"):
        replay(tmp_path, bag, image_topics=("rear/image_raw",))
    summary = replay(tmp_path, bag, image_topics=("rear/image_raw",), odom_topic="/gps")
    assert summary["frames"] == sum("image" in topic for topic, _, _ in more)


def test_every_encoding_replays_to_the_same_mask(tmp_path):
    rgb, labels = photo()
    images = [
        replace(encode(rgb), header=messages.header(START + i))
        for i, encode in enumerate(ENCODERS.values())
    ]
    for kind in (messages.IMAGE, messages.COMPRESSED_IMAGE):
        chosen = [("/cam", START + i, m) for i, m in enumerate(images) if m.__msgtype__ == kind]
        assert replay(tmp_path, write_bag(tmp_path / kind[16:], chosen))["frames"] == len(chosen)
        for path in (tmp_path / "out/masks").iterdir():
            assert agreement(np.asarray(Image.open(path)), labels) > 0.8


def test_results_as_a_bag_and_a_video(tmp_path, records):
    summary = replay(
        tmp_path, write_bag(tmp_path / "a", records), write_mcap=True, write_video=True
    )
    video = cv2.VideoCapture(str(tmp_path / "out/overlay.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == summary["frames"]
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(30, abs=0.1)
    results = Bag(tmp_path / "out/results")
    for topic in ("mask", "overlay/compressed", "detections", "fractal"):
        assert results.counts[f"/replay/camera/{topic}"] == summary["frames"]
    mask = messages.deserialize(next(results.read(["/replay/camera/mask"]))[2], messages.IMAGE)
    source = next(message for topic, _, message in records if topic == IMAGES)
    assert (mask.header.stamp, mask.header.frame_id) == (source.header.stamp, "lens")
    with pytest.raises(InputError, match="has no camera images"):
        run([tmp_path / "out/results"], tmp_path / "again", Request(crop="peanut"))


def test_the_public_bags(tmp_path, data):
    bags, options = data / "bags", ("--crop", "peanut", "--out", tmp_path, "--force")
    assert figures("run", bags / "ros1_compressed.bag", *options)["frames"] > 0
    assert "/topic (std_msgs/msg/String, 10 messages)" in refusal(
        "run", bags / "talker_mcap", *options
    )
    assert "mono8" in refusal("run", bags / "images.bag", *options)


def test_a_model_that_would_not_arm_is_still_planned_for(tmp_path, records):
    strict = Settings().changed({"safety.max_crop_risk": 0.0001})
    summary = replay(tmp_path, write_bag(tmp_path / "a", records), settings=strict)
    assert summary["pulses"] > 20
    assert "a robot would refuse" in summary["notes"][0]


def test_an_hour_s_pause_in_a_bag_changes_nothing_after_it(tmp_path, records):
    def later(topic, time, message):
        stamp = messages.seconds(message.header.stamp) + 3600
        return topic, time + 3600, replace(message, header=messages.header(stamp))

    replay(tmp_path, write_bag(tmp_path / "a", records[:20] + [later(*r) for r in records]))
    assert score(tmp_path / "out", START + 3600).weeds_hit >= 0.95


@pytest.mark.parametrize("where", ["--jobs", "--scheduler"])
def test_a_batch_survives_a_bad_input_and_a_rerun_skips_what_is_done(
    tmp_path, records, where, request
):
    day = tmp_path / "day"
    day.mkdir()
    write_bag(day / "one", records[:30])
    write_bag(day / "two", records[:60])
    (day / "three.bag").write_text("cut")
    place = request.getfixturevalue("cluster") if where == "--scheduler" else 2

    def outcomes(*more):
        result = call(
            "run", day, "--crop", "peanut", "--out", tmp_path / "out", "--json", where, place, *more
        )
        return result.returncode, {
            n: r["outcome"] for n, r in json.loads(result.stdout)["inputs"].items()
        }

    assert outcomes() == (2, {"one": "done", "three": "failed", "two": "done"})
    (day / "three.bag").unlink()
    shutil.copytree(day / "one", day / "three")
    assert outcomes() == (0, {"one": "skipped", "three": "done", "two": "skipped"})
    assert outcomes("--latency", "0.1") == (2, dict.fromkeys(("one", "three", "two"), "failed"))
    assert len(frames(tmp_path / "out/two")) > len(frames(tmp_path / "out/one")) > 0


@pytest.fixture
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as local:
        yield local.scheduler_address
