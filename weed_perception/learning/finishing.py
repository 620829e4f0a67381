"""From a trained network to a model that is ready for the robot."""

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.learning import export, familiar
from weed_perception.learning.deployed import Described
from weed_perception.learning.material import Material
from weed_perception.learning.model import Model
from weed_perception.learning.variation import varied
from weed_perception.vision.network_input import network_inputs, resample

_CALIBRATION_VIEWS = 32


def finish(
    deployed: Described, card: ModelCard, material: Material, drawn: list[Array], seed: int
) -> Model:
    """Quantise, and learn what is familiar. That stem stays in float: it reads fine detail."""
    rng = np.random.default_rng(seed)
    photos = material.photos + material.unlabelled
    order = np.resize(rng.permutation(len(photos)), _CALIBRATION_VIEWS)
    sample = (resample(rgb, card.input_size) for rgb in (*(photos[i] for i in order), *drawn[:4]))
    inputs = (network_inputs(varied(rgb, rng), card.stride) for rgb in sample)
    graph = export.int8_graph(deployed, inputs)

    # Each data set is a kind of field. Labels play no part, so held-out photographs may join in.
    kinds = [[rgb for rgb, _ in photos] for photos in material.train]
    kinds[0] += material.unlabelled
    if material.unlabelled or len(kinds[0]) < familiar.ENOUGH_PHOTOS:
        kinds[0] += [rgb for rgb, _ in material.val]
    metadata = {
        model_file.SEEN_KEY: model_file.pack_arrays({"prints": material.seen}),
        model_file.WEIGHTS_KEY: deployed.packed_weights(),
    }
    return familiar.taught(Model(graph, card, metadata), [*kinds, drawn], rng)
