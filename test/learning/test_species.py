import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from sklearn.svm import SVC

from support.cli import figures, refusal
from weed_perception.learning.species.comparison import Rows, compare
from weed_perception.learning.species.members import fit_svm
from weed_perception.species.features import features
from weed_perception.species.identifier import Identifier

KINDS = {
    "Round <b>": (2, 16, (70, 150, 50)),
    "Blade": (3, 3, (60, 120, 70)),
    "Star": (7, 6, (110, 170, 40)),
}


def seedling(kind, seed):
    (leaves, width, colour), rng = KINDS[kind], np.random.default_rng(seed)
    picture = rng.normal((120, 90, 70), 10, (128, 128, 3)).astype(np.uint8)
    for turn in rng.uniform(0, 7) + np.arange(leaves) * 2 * np.pi / leaves:
        middle = (64 + 28 * np.array([np.cos(turn), np.sin(turn)])).astype(int).tolist()
        shade = (colour * rng.uniform(0.9, 1.1, 3)).tolist()
        cv2.ellipse(picture, middle, (25, width), np.degrees(turn), 0, 360, shade, -1)
    return picture


def write(folder, kinds, seeds):
    for kind in kinds:
        (folder / kind).mkdir(parents=True)
        for seed in seeds:
            Image.fromarray(seedling(kind, seed)).save(folder / kind / f"{seed}.png")
    return folder


@pytest.mark.parametrize("count", [2, 4])
def test_the_stored_svm_decides_as_scikit_learn_s_does(count):
    rng = np.random.default_rng(0)
    labels = np.arange(300) % count
    rows = (rng.normal(size=(300, 5)) + 2 * np.eye(5)[labels]).astype(np.float32)
    ours = fit_svm(rows[:200], labels[:200])
    theirs = SVC(C=10, gamma=float(ours.gamma)).fit(rows[:200], labels[:200])
    assert np.mean(ours(rows[200:]).argmax(1) == theirs.predict(rows[200:])) > 0.96


def test_nothing_leaks_across_folds():
    """Selection or copies from outside a fold would find order in noise."""
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(90, 60)).astype(np.float32), np.repeat([0, 1, 2], (40, 30, 20))
    result = compare(Rows(np.array([noise, noise]), labels), 0, float)
    trials = result.selections | result.classifiers | result.ensembles
    assert max(map(result.accuracy, trials.values())) < 0.58


def test_training_gives_the_paper_s_tables_and_a_model_that_knows_what_it_does_not_know(tmp_path):
    write(tmp_path / "set/train", [*KINDS][:2], range(25))
    write(tmp_path / "set/test", KINDS, range(100, 110))
    model = tmp_path / "m.onnx"
    card = figures("train", "species", tmp_path / "set", "--out", model, "--network", "--steps", 3)
    assert (card["species"], card["has_network"]) == (["Blade", "Round <b>"], True)
    page = (tmp_path / "m.report.html").read_text()
    for words in (
        "PCA",
        "mutual information",
        "RFE",
        "xgboost",
        "bagging",
        "hard voting",
        "Confusion",
    ):
        assert words in page
    assert "Round &lt;b&gt;" in page
    found = figures("evaluate", tmp_path / "set", "--model", model, "--out", tmp_path / "scores")
    assert (found["accuracy"], found["strangers_called_unknown"]) == (1, 1)
    assert found["known_called_unknown"] < 0.4


def test_shap_values_add_up_to_the_probability(tmp_path):
    Image.fromarray(picture := seedling("Star", 0)).save(tmp_path / "a.png")
    found = figures("explain", tmp_path / "a.png", "--species", "seedlings", "--out", tmp_path)
    identifier = Identifier()
    rows = np.array([features(picture), identifier.typical_features])
    own, usual = identifier.by_features(rows)[:, identifier.card.species.index(found["explained"])]
    assert sum(found["attributions"].values()) == pytest.approx(own - usual, abs=1e-3)
    assert (
        json.loads((tmp_path / "a-shap.json").read_text())["attributions"] == found["attributions"]
    )


def test_unusable_folders_are_refused(tmp_path):
    command = "train", "species", "--out", tmp_path / "m.onnx"
    folder = write(tmp_path / "set", ["Blade"], range(12))
    assert "2 to 60 species" in refusal(*command, folder)
    assert "Star has 3 pictures" in refusal(*command, write(folder, ["Star"], range(3)))
    shutil.copy(folder / "Star/0.png", folder)
    assert "in no species' folder" in refusal(*command, folder)
    assert "is a test split" in refusal(*command, folder.rename(tmp_path / "test"))
