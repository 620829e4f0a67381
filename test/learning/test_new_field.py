"""docs/new-field.md, run as written."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np
from PIL import Image

from support.bags import drive_messages, write_bag
from support.cli import ROOT, call
from support.fields import field, scenario
from weed_perception.classes import CROP
from weed_perception.formats.labels.drafts import labelme
from weed_perception.settings import Settings
from weed_perception.simulation.scenario import Capture
from weed_perception.spraying.interlocks import model_objection
from weed_perception.vision.segmenter import Segmenter


def bean_drive(seed, length):
    """No shipped model knows this crop: it has blue-green leaves, on another soil."""
    drawn = field(seed, length, 25)
    rgb = (drawn.rgb * (0.8, 0.9, 1.0)).astype(np.uint8)
    rgb[drawn.labels == CROP] = rgb[drawn.labels == CROP][:, ::-1]
    ground = replace(drawn, rgb=rgb)
    return scenario({"crop": "bean"}, ground, speed=3.0)


def correct(folder, drive):
    """Stands in for the person with the labelling tool."""
    captures = [event for _, event in drive.events() if isinstance(event, Capture)]
    for draft in folder.glob("images/*.json"):
        labels = drive.cameras["camera"].labels(captures[int(draft.stem)].time)
        draft.write_text(labelme(draft.with_suffix(".png"), labels))


def test_the_page_leads_from_a_bag_to_an_armed_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drives = {"first.bag": bean_drive(11, 2.0), "second.bag": bean_drive(12, 6.0)}
    for name, drive in drives.items():
        write_bag(tmp_path / name, drive_messages(drive))
    page = (ROOT / "docs/new-field.md").read_text()
    for line in re.findall(r"^weed-perception (.*)$", page, re.MULTILINE):
        words = shlex.split(line)
        result = call(*words, *["--steps", 40, "--input-size", 480] * ("--unlabelled" in words))
        assert result.returncode == 0, result.stdout + result.stderr
        if words[0] == "label":
            correct(tmp_path / words[-1], drives[words[1]])
        if "--unlabelled" in words:
            assert "label 30 more crop plants" in result.stderr

    unchecked, checked = (Segmenter(Settings(model=f"{n}.onnx")) for n in ("unchecked", "bean"))
    assert "not been measured" in model_objection("bean", unchecked.crop_risk, Settings().safety)
    assert model_objection(checked.crop, checked.crop_risk, Settings().safety) == ""
    assert checked.card.scores["weed_recall"] > 0.5
    assert len((tmp_path / "rehearsal/spray.csv").read_text().splitlines()) > 10
    assert json.loads((tmp_path / "rehearsal/summary.json").read_text())["model"]["crop"] == "bean"

    # The check takes neither drafts that nobody corrected nor the training photograph.
    assert call("label", "second.bag", "--model", "bean.onnx", "--out", "drafts").returncode == 0
    taught = next(tmp_path.glob("taught/images/*.png"))
    Image.open(taught).rotate(180).save(tmp_path / "drafts/images/again.jpg")
    (tmp_path / "drafts/images/again.json").write_text(taught.with_suffix(".json").read_text())
    result = call("adapt", "--base", "bean.onnx", "--check", "drafts", "--out", "again.onnx")
    assert "left out 5 uncorrected drafts" in result.stderr
    assert "duplicate training ones: images/again.jpg" in result.stderr
    assert "crop risk unmeasured" in result.stdout
