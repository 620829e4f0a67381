import json
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import earth
from support.bags import START, drive_messages, write_bag
from support.cli import figures, refusal
from support.fields import field, photo, scenario, wide_rig
from support.records import drive_record
from weed_perception.errors import InputError
from weed_perception.formats.images import files_in, read_photo
from weed_perception.formats.journal import Journal, journal_files
from weed_perception.replay.request import Request
from weed_perception.replay.run import run
from weed_perception.simulation import offline
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.scenario import Scenario
from weed_perception.spraying.as_applied.export import Record
from weed_perception.spraying.as_applied.logbook import Logbook
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import Status, status_message
from weed_perception.spraying.valves import ValveState, valves_message
from weed_perception.vision.observation import Observation
from weed_perception.vision.unsure_frames import UnsureFrames


def shapes(path, kind):
    """Each feature's properties, and its points in the field."""
    return [
        (
            f["properties"],
            [earth.in_field(*p) for p in np.reshape(f["geometry"]["coordinates"], (-1, 2))],
        )
        for f in json.loads(path.read_text())["features"]
        if f["properties"]["kind"] == kind
    ]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """20 s at 1 m/s, in which nozzle 0 is open for the first 0.2 s of each second."""
    folder = tmp_path_factory.mktemp("record")
    drive_record(folder, 20)
    return folder


def test_litres_follow_from_the_flow_and_the_valves_times(record):
    summary = figures("applied", record)
    used = 20 * (0.2 - 0.015 + 0.010) * 0.6 / 60
    assert summary["litres_used"] == pytest.approx(used, rel=1e-3)
    assert summary["litres_saved"] == pytest.approx(12 * 20 * 0.6 / 60 - used, rel=0.01)
    assert summary["covered_m2"] == pytest.approx(20 * 0.48, rel=0.02)
    assert summary["notes"] == ["includes a dry run, in which no valve was switched"]
    half = figures("applied", record, "--since", "2023-11-14T22:13:30Z")
    assert half["litres_used"] == pytest.approx(used / 2, rel=0.11)


@pytest.mark.parametrize(
    ("conditions", "tolerance"),
    [({}, 0.003), ({"radius": 15}, 0.003), ({"drift": 0.002, "jump_at": 30}, 0.03)],
)
def test_spray_is_mapped_where_it_fell(tmp_path, conditions, tolerance):
    truth = drive_record(tmp_path, 60, **conditions)
    Record(journal_files(tmp_path)).write_geojson(tmp_path / "map.geojson")
    strips = shapes(tmp_path / "map.geojson", "spray")
    assert len(strips) >= 59
    for about, ring in strips:
        second = int(about["time"][14:16]) * 60 + int(about["time"][17:19]) - (13 * 60 + 20)
        assert abs(np.mean(ring[:4]) - truth(second + 0.1125).place(-0.3 + 0.22j)) < tolerance
        assert ((ring[1] - ring[0]).conjugate() * (ring[2] - ring[1])).imag > 0  # anticlockwise


def test_spray_far_from_any_fix_is_counted_but_not_mapped(tmp_path):
    drive_record(tmp_path, 60, fixes_until=10)
    record = Record(journal_files(tmp_path))
    record.write_geojson(tmp_path / "map.geojson")
    assert 34 <= len(shapes(tmp_path / "map.geojson", "spray")) <= 36
    assert record.summary()["nozzle_seconds"] == pytest.approx(60 * 0.195, rel=1e-3)
    assert "not on the map" in record.summary()["notes"][-1]


def test_the_command_refuses_what_it_cannot_do(record, tmp_path):
    assert "holds no as-applied record" in refusal("applied", tmp_path)
    drive_record(tmp_path, 2, fixes_until=-1)
    assert "no GNSS fix" in refusal("applied", tmp_path, "--out", tmp_path / "map.geojson")
    assert "already exists" in refusal("applied", record, "--out", journal_files(record)[0])


@settings(max_examples=25)
@given(st.floats(0.1, 1), st.sampled_from([b"", bytes(300), b"\xff" * 9]))
def test_a_power_cut_loses_only_its_last_line(record, tmp_path_factory, share, debris):
    whole, folder = journal_files(record)[0].read_bytes(), tmp_path_factory.mktemp("cut")
    kept = whole[: int(share * len(whole))]
    (folder / journal_files(record)[0].name).write_bytes(kept + debris)
    journal = Journal(folder, 1e6)
    journal.append(whole.decode().splitlines()[1])
    journal.close()
    lines = [*kept.split(b"\n")[:-1], whole.splitlines()[1]]
    seconds = sum(w[2] - w[1] for line in lines for w in json.loads(line)["wettings"])
    found = Record(journal_files(folder)).summary()["nozzle_seconds"]
    assert seconds - 1e-6 <= found <= seconds + 0.2


def test_the_record_keeps_its_newest_part_within_its_bound_and_has_one_writer(tmp_path):
    (tmp_path / "notes.jsonl").write_text("not ours")
    for start in (0, 150):
        journal = Journal(tmp_path, 10_000)
        with pytest.raises(InputError, match="another sprayer"):
            Journal(tmp_path, 10_000)
        for index in range(start, start + 150):
            journal.append(f"{index:99}")
            assert sum(file.stat().st_size for file in journal_files(tmp_path)) <= 10_000
        journal.close()
    kept = [int(n) for file in journal_files(tmp_path) for n in file.read_text().split()]
    assert len(kept) >= 90
    assert kept == [*range(300 - len(kept), 300)]
    assert (tmp_path / "notes.jsonl").exists()


def test_each_weed_is_counted_once_by_overlapping_cameras():
    conditions = Conditions(image_size=(480, 360), view_width=0.6, frame_rate=15)
    drive, entries = Scenario(field(), wide_rig(2, 24), conditions), []
    logbook = Logbook(drive.settings, offline.cameras_of(drive), "dry_run", entries.append)
    for now, camera, arrival in offline.arrivals(drive, offline.true_masks(drive), 0.02):
        if isinstance(arrival, Odometry):
            logbook.add_odometry(arrival, now)
        else:
            logbook.add_observation(camera, arrival)
    logbook.finish(now)
    found = np.array([complex(w.x, w.y) for entry in entries for w in entry.weeds])
    truth = drive.truth
    stats = cv2.connectedComponentsWithStats((truth.labels == 2).view(np.uint8))[2][1:]
    stats = stats[stats[:, 4] * drive.field.m_per_px**2 > 1e-4]
    pixels = np.column_stack([stats[:, :2] + stats[:, 2:4] / 2, np.ones(len(stats))])
    weeds = (pixels @ np.linalg.inv(truth.px_from_world).T)[:, :2] @ (1, 1j)
    weeds = weeds[(abs(weeds.imag) < 0.45) & (abs(weeds.real - 1) < 0.9)]
    counts = (abs(weeds[:, None] - found) < 0.004).sum(axis=1)
    assert len(weeds) > 40
    assert np.mean(counts == 1) > 0.93


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    drive, records = scenario({"valve.flow": 0.5}, field(length=1.0)), []
    for topic, time, message in drive_messages(drive):
        records.append((topic, time, message))
        if topic == "/odom":
            place = complex(message.pose.pose.position.x)
            records.append(("/ublox/navsat", time, earth.fix_message(time, place)))
    summary = run([write_bag(folder / "bag", records)], folder / "out", Request(drive.settings))
    return folder / "out", summary


def test_a_bag_with_gnss_gives_a_map_and_litres(replayed):
    out, summary = replayed
    pulses = np.loadtxt(out / "spray.csv", delimiter=",", skiprows=1)
    litres = (pulses[:, 2] - pulses[:, 1] - 0.005).sum() * 0.5 / 60
    assert summary["applied"]["litres_used"] == pytest.approx(litres, rel=0.01)
    assert "planned in replay" in summary["applied"]["notes"][0]
    spray = [np.array(ring) for _, ring in shapes(out / "applied.geojson", "spray")]
    weeds = [point for _, (point,) in shapes(out / "applied.geojson", "weed") if 0 < point.real < 1]
    wet = [
        any(
            r.real.min() < w.real < r.real.max() and r.imag.min() < w.imag < r.imag.max()
            for r in spray
        )
        for w in weeds
    ]
    assert len(wet) > 10
    assert np.mean(wet) > 0.6


def test_a_bag_s_own_valves_and_status_outrank_the_replanned_ones(tmp_path):
    drive, records = scenario({"valve.flow": 0.6}, field(length=0.3), frame_rate=10), []
    for topic, time, message in drive_messages(drive):
        at_work = 0.5 < time - START < 1.5
        status = Status("spraying" if at_work else "disarmed", speed=1.0)
        valves = ValveState(time, frozenset(range(at_work)))
        records += [
            (topic, time, message),
            ("/sprayer/status", time, status_message(status, time)),
            ("/sprayer/valves", time, valves_message(valves, 12)),
        ]
    summary = run([write_bag(tmp_path / "bag", records)], tmp_path / "out", Request(drive.settings))
    litres = summary["applied"]["litres_used"], summary["applied"]["litres_saved"]
    assert litres == pytest.approx((0.01, 0.11), rel=0.03)


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's ogrinfo")
def test_gdal_reads_the_map_as_valid_shapes_in_wgs_84(replayed):
    out, summary = replayed

    def ogrinfo(*options):
        command = ["ogrinfo", "-ro", out / "applied.geojson", *options]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert not result.stderr
        return result.stdout

    layer = ogrinfo("-so", "as_applied")
    assert all(words in layer for words in ('"EPSG",4326', "time: DateTime", "litres: Real"))
    query = (
        "SELECT MIN(ST_IsValid(geometry)), SUM(kind = 'weed'), SUM(litres),"
        " SUM(ST_Area(geometry, 1) * (kind = 'spray')) FROM as_applied"
    )
    found = re.findall(r"\) = (\S+)$", ogrinfo("-dialect", "sqlite", "-sql", query), re.MULTILINE)
    expected = [1, *(summary["applied"][name] for name in ("weeds", "litres_used", "sprayed_m2"))]
    assert [*map(float, found)] == pytest.approx(expected, rel=0.01)


def test_the_least_sure_frames_are_kept_as_photographs_across_restarts(tmp_path):
    def offer(keeper, second, seed, doubt, hold=""):
        confidence = np.full((400, 4), 255, np.uint8)
        confidence[: round(400 * doubt)] = 100
        frame = Observation(START + second, "peanut", 0, confidence, confidence, hold_reason=hold)
        keeper.offer("left", np.roll(photo()[0], 97 * seed, 1), frame)

    keeper = UnsureFrames(tmp_path, 3)
    for second, seed, doubt in ((0, 0, 0.1), (1, 1, 0.5), (3, 2, 0.2), (6, 2, 0.6), (9, 3, 0.3)):
        offer(keeper, second, seed, doubt)
    offer(keeper, 12, 4, 0.9, "the view is dark")
    keeper.close()
    keeper = UnsureFrames(tmp_path, 3)
    offer(keeper, 20, 5, 0.05)
    offer(keeper, 23, 6, 0.0, "unfamiliar field")
    keeper.close()
    kept = files_in(tmp_path)
    assert [path.name[:10] for path in kept] == ["doubt03000", "doubt05000", "doubt10000"]
    assert cv2.PSNR(read_photo(kept[1]), np.roll(photo()[0], 97, 1)) > 30
