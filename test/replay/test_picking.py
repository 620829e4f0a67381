import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.cli import call, figures, refusal
from support.encodings import agreement
from support.fields import field, photo
from weed_perception.formats.labels.dataset import read_dataset
from weed_perception.formats.labels.names import ClassMap
from weed_perception.vision.duplicates import is_among, prints


@pytest.mark.parametrize("form", [(), ("--masks",)])
def test_drafts_read_back_as_the_model_drew_them(tmp_path, dataset, segmenter, form):
    figures("label", dataset, "--crop", "peanut", "--count", 2, *form, "--out", tmp_path / "d")
    drafts, _ = read_dataset(tmp_path / "d", ClassMap())
    assert len(drafts) == 2
    for rgb, mask in (draft.load_mask() for draft in drafts):
        assert agreement(mask, segmenter.segment(rgb).source_mask()) > 0.9


def test_bare_dark_broken_and_repeated_frames_come_last_or_never(tmp_path, dataset):
    frames = shutil.copytree(dataset / "images", tmp_path / "frames")
    bare = field(7, 0.36, 0)
    Image.fromarray(bare.rgb[:, :150].repeat(2, 1)).save(frames / "bare.png")
    Image.fromarray(photo(5)[0] // 16).save(frames / "dark.png")
    Image.open(frames / "0.png").save(frames / "repeat.jpg")
    (frames / "broken.png").write_text("no image")
    found = figures("label", frames, "--count", 9, "--out", tmp_path / "d")
    assert sorted(found["frames"][:4]) == ["0", "1", "2", "3"]
    assert set(found["frames"][4:]) <= {"bare"}
    assert "passed over" in found["notes"][0]


def test_not_even_force_replaces_corrections(tmp_path, dataset):
    command = "label", dataset, "--count", 1, "--out", tmp_path / "d"
    assert call(*command).returncode == 0
    assert "already exists" in refusal(*command)
    assert call(*command, "--force").returncode == 0
    (own := tmp_path / "d/images/own.png").write_text("a photograph that the user added")
    assert "more than uncorrected drafts" in refusal(*command, "--force")
    own.unlink()
    [draft] = tmp_path.glob("d/images/*.json")
    draft.write_text(corrected := draft.read_text().replace('"weed"', '"crop"', 1))
    assert "more than uncorrected drafts" in refusal(*command, "--force")
    assert draft.read_text() == corrected


@settings(max_examples=12)
@given(st.integers(0, 3), st.integers(0, 3), st.booleans(), st.integers(200, 1200))
def test_a_photograph_is_recognised_however_it_was_saved_again(seed, turns, mirrored, width):
    again = Image.fromarray(photo(seed)[0]).resize((width, width * 3 // 4))
    again = np.ascontiguousarray(np.rot90(np.asarray(again)[:, :: 1 - 2 * mirrored], turns))
    others = [photo(other)[0] for other in range(4) if other != seed]
    assert is_among(again, prints([*others, photo(seed)[0]]))
    assert not is_among(again, prints(others))
