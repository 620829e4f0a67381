import re
import textwrap

import pytest

from support.cli import ROOT
from weed_perception.errors import InputError
from weed_perception.formats.description import load_settings
from weed_perception.settings import Settings, described_fields, from_parameters
from weed_perception.simulation.drive import Conditions


def load(tmp_path, body):
    path = tmp_path / "robot.yaml"
    path.write_text(f"/**:\n  ros__parameters: {{{body}}}\n")
    return load_settings(path)


def test_the_shipped_description_is_the_defaults_and_names_no_crop():
    assert load_settings(ROOT / "config/robot.yaml").parameters() == Settings().parameters()
    assert Settings().crop is None


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("boom: {nozles: 3}", "boom.nozles: unknown setting; did you mean boom.nozzles?"),
        ("sprey: {crop_buffer: 0.01}", "sprey: unknown setting"),
        ("mounts: {camera: {xzy: [1, 0, 1], rpy: [0, 1, 0]}}", "mounts.camera.xzy: unknown"),
        ("boom: {spacing: -1}", "boom.spacing"),
        ("boom: {nozzles: true}", "boom.nozzles"),
        ("boom: {nozzles: 100000}", "boom.nozzles"),
        ("boom: {x: 2.0}", "ahead of boom.x"),
        ("boom: {y: [0.0, 0.1]}", "from left"),
        ("boom: {y: [0.1, 0.0], nozzles: 3}", "lists 2 nozzles"),
        ("spray: {crop_buffer: .nan}", "spray.crop_buffer"),
        ("valve: {open_delay: 15}", "valve.open_delay"),
        ("valve: {open_delay: [0.01, 0.02]}", "2 values for 12 nozzles"),
        ("mounts: {camera: {xyz: [0.5, 0, -1], rpy: [0, 1.57, 0]}}", "above the ground"),
        ("mounts: {camera: {xyz: [0.5, 0, 1], rpy: [0, -1.57, 0]}}", "pitch the camera down"),
        ("mounts: {camera: {xyz: [0.5, 0, 1], rpy: [0, 90, 0]}}", "mounts.camera.rpy"),
        ("cameras: [left]", "mounts.left: missing"),
        ("stamp_offset: {camra: 0.01}", "stamp_offset.camra"),
        ("ignore: {camera: {wheel: [0, 0, 1, 1]}}", "ignore.camera.wheel"),
        ("inference: {band: [0.6, 0.4]}", "from top to bottom"),
        ("boom: {masked: [12]}", "the last is 11"),
        ("boom: {masked: [1.5]}", "boom.masked"),
        ("valve: {output: relay}", "valve.output"),
        ("valve: {output: agopengps}", "needs valve.agopengps.address"),
        ("valve: {output: agopengps, agopengps.address: 10.0.0.9}", "at least 0.1"),
        ("valve: {output: gpio, gpio.pins: [4]}", "needs valve.gpio.active_high"),
        ("valve: {output: gpio, gpio: {pins: [4], active_high: true}}", "1 pins for 12 nozzles"),
        ("valve: {output: can, can.channel: can0}, use_sim_time: true", "refuses simulated time"),
        ("tf: {base_frame: base_link}", "how far base_link is above the ground"),
        (
            "tf: {base_frame: a, base_height: 0}, mounts.camera: {xyz: [1, 0, 1], rpy: [0, 1, 0]}",
            "remove one of them",
        ),
        ("computers: {box: [camra]}", "camra is not in cameras"),
        ("controls: {stop_topic: e-stop}", "controls.stop_topic"),
        ("as_applied: {unsure_frames: 5}", "needs as_applied.folder"),
        ("crop: peanut, crop: maize", "duplicate key"),
        ("boom.x: 0.0, boom: {x: -1.0}", "set twice"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, body, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, body)
    assert words in str(error.value)
    assert "robot.yaml" in str(error.value)
    assert "\n" not in str(error.value)


def test_settings_for_one_node_are_refused_rather_than_ignored(tmp_path):
    (tmp_path / "a.yaml").write_text("/**: {ros__parameters: {}}\nplanner: {ros__parameters: {}}")
    with pytest.raises(InputError, match="must stand under"):
        load_settings(tmp_path / "a.yaml")


def test_nodes_get_uniform_lists_and_absolute_paths_that_read_back_the_same(tmp_path):
    settings = load(
        tmp_path,
        "crop: Sugar Beet, model: m.onnx, boom.y: [1, 0], valve: {min_on: [0, 1e-2]},"
        "mounts: {camera: {xyz: [0.5, 0, 1], rpy: [0, 1, 0]}}",
    )
    parameters = settings.parameters()
    assert (settings.crop, settings.model) == ("sugar_beet", tmp_path / "m.onnx")
    for name in ("boom.y", "valve.min_on", "mounts.camera.xyz"):
        assert {type(number) for number in parameters[name]} == {float}
    assert from_parameters(parameters).parameters() == parameters


def test_naming_a_crop_drops_the_description_s_model(tmp_path):
    settings = load(tmp_path, "crop: maize, model: m.onnx").with_segmenter("peanut", None)
    assert (settings.crop, settings.model) == ("peanut", None)


def test_a_rehearsal_touches_nothing_of_the_robot_s(tmp_path):
    robot = load(
        tmp_path,
        "valve: {output: can, can.channel: can0, flow: 0.4}, controls.stop_topic: stop,"
        "computers.box: [camera], as_applied.folder: record",
    )
    assert robot.as_applied.folder == tmp_path / "record"
    kept = {"valve.can.channel": "can0", "valve.flow": 0.4}
    assert robot.rehearsal().parameters() == Settings().changed(kept).parameters()


@pytest.mark.parametrize(
    "page", ["outputs", "controls", "wide-booms", "as-applied", "ros", "advice"]
)
def test_the_manual_s_examples_are_sound_descriptions(tmp_path, page):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    assert examples
    for text in examples:
        body = f"/**:\n  ros__parameters:\n{textwrap.indent(text, '    ')}"
        (tmp_path / "robot.yaml").write_text(text if text.startswith("/**") else body)
        parameters = load_settings(tmp_path / "robot.yaml").parameters()
        assert from_parameters(parameters).parameters() == parameters != Settings().parameters()


def _rows(model):
    for name, field in described_fields(model):
        default = "" if field.default in (None, {}) or name == "mounts" else f"`{field.default}`"
        yield f"| `{name}` | {default} | {field.description} |"


@pytest.mark.parametrize(("model", "page"), [(Settings, "settings"), (Conditions, "simulation")])
def test_the_reference_pages_follow_the_code(model, page):
    table = "\n".join(_rows(model))
    assert table in (ROOT / f"docs/{page}.md").read_text(), f"the table should read:\n{table}"
