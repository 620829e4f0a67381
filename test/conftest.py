import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.fields import write_dataset
from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.simulation.gazebo.server import find_gazebo
from weed_perception.vision.segmenter import Segmenter

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("WEED_PERCEPTION_DATA")):
        pytest.skip("set WEED_PERCEPTION_DATA to test on real photographs and bags")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def gazebo():
    try:
        return find_gazebo()
    except InputError as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter(Settings(crop="peanut"))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("drawn"), 4)
