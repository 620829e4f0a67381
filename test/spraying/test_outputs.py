import os
import socket
import time

import can
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.cli import ROOT
from support.far_ends import Sketch
from weed_perception.settings import Can, Settings
from weed_perception.spraying.outputs.agopengps import sentences
from weed_perception.spraying.outputs.can_bus import CanOutput
from weed_perception.spraying.outputs.line import ValveLine
from weed_perception.spraying.outputs.serial_board import encode


def line_to(changes):
    return ValveLine(Settings().changed(changes))


def until(done):
    deadline = time.monotonic() + 10
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with Sketch(tmp_path_factory.mktemp("sketch")) as sketch:
        yield sketch


def effect(board, data):
    """The nozzles that some bytes open on the board, which then hears nothing more."""
    start, last = len(board.history()), frozenset({11})
    os.write(board.port, data + encode(0, 12, frozenset()) + encode(0, 12, last))
    until(lambda: last in [opened for _, opened in board.history()[start:]] and not board.opened)
    return set().union(*(opened for _, opened in board.history()[start:])) - last


@settings(max_examples=15)
@given(st.sampled_from([0, 0xC0, 0xDB, 0xDC]), st.frozensets(st.integers(0, 10)), st.binary())
def test_the_sketch_obeys_a_frame_after_any_noise_and_closes_when_frames_stop(
    board, number, opened, noise
):
    assert effect(board, noise + encode(number, 12, opened)) == opened


def test_the_sketch_ignores_every_frame_with_a_wrong_bit_or_cut_short(board):
    frame = encode(7, 12, frozenset({0, 6, 7}))
    whole = int.from_bytes(frame, "big")
    damaged = [
        (whole ^ 1 << bit).to_bytes(len(frame), "big") for bit in range(8, 8 * len(frame) - 8)
    ]
    damaged += [frame[:length] for length in range(len(frame) - 1)]
    assert not effect(board, b"".join(damaged) + encode(7, 13, frozenset({0})))


def test_the_documented_serial_frame():
    frame = encode(1, 12, frozenset({0, 2})).hex(" ")
    assert f"`{frame}` opens nozzles 0 and 2 of 12" in (ROOT / "docs/outputs.md").read_text()


def test_a_board_for_another_boom_is_refused(board):
    line = line_to(board.settings | {"boom.nozzles": 8})
    line.open()
    assert "the board has 12 valves, and the boom 8" in line.fault


def test_a_missing_device_is_named(tmp_path):
    line = line_to({"valve.output": "serial", "valve.serial.port": str(tmp_path / "ttyUSB9")})
    line.open()
    line.on_disarmed()
    assert "ttyUSB9" in line.fault


@given(st.frozensets(st.integers(0, 155)), st.sampled_from([0x320, 0x18FF5000]))
def test_can_frames_carry_48_nozzles_each_and_an_expiry(opened, first_id):
    with can.Bus("valves", "virtual", ignore_config=True) as peer:
        output = CanOutput(Can(channel="valves", interface="virtual", first_id=first_id), 156)
        output.write(opened, 1.0)
        output.release()
        frames = list(iter(lambda: peer.recv(0), None))
    assert [frame.arbitration_id - first_id for frame in frames] == [0, 1, 2, 3]
    assert {(f.is_extended_id, f.dlc, f.data[1]) for f in frames} == {(first_id > 0x7FF, 8, 80)}
    assert opened == {n for n in range(192) if frames[n // 48].data[2 + n % 48 // 8] >> n % 8 & 1}


@pytest.mark.parametrize(
    ("opened", "nozzles", "expected"),
    [
        ({0, 2}, 16, ["80 81 7F EF 08 00 24 00 00 00 00 05 00 9F"]),
        (
            {8, 16, 63},
            64,
            [
                "80 81 7F EF 08 00 24 00 00 00 00 00 01 9B",
                "80 81 7F E5 0A 00 01 01 00 00 00 00 80 0A 0A 04",
            ],
        ),
    ],
)
def test_agopengps_sentences(opened, nozzles, expected):
    assert sentences(frozenset(opened), nozzles, 1.0) == [*map(bytes.fromhex, expected)]


AGOPENGPS = {"valve.output": "agopengps", "spray.timing_error": 0.1}


def test_a_broadcast_address_has_to_be_allowed():
    line = line_to(AGOPENGPS | {"valve.agopengps.address": "127.255.255.255"})
    line.open()
    assert "is a broadcast address" in line.fault


def test_a_failed_write_is_a_fault():
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        address, port = peer.getsockname()
        line = line_to(
            AGOPENGPS | {"valve.agopengps.address": address, "valve.agopengps.port": port}
        )
        line.open()
        until(lambda: line.write(frozenset({1}), 0) or line.on_disarmed() or not line.fault)
        assert peer.recv(100)[11] == 0  # nothing opens before the planner is known to be disarmed
    until(lambda: line.write(frozenset({1}), 0) or line.fault)
    assert "the agopengps output failed" in line.fault
