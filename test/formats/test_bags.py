import shutil

import numpy as np
import pytest
from ruamel.yaml import YAML

from support.bags import write_bag, write_ros1_bag
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag

NOISE = np.random.default_rng(0).integers(0, 256, (40, 200, 200, 3), np.uint8)
RECORDS = [
    ("/cam", 10.0 + i, messages.image_message(messages.header(i), p)) for i, p in enumerate(NOISE)
]


def read(path):
    bag = Bag(path)
    try:
        images = [messages.deserialize(data, messages.IMAGE) for _, _, data in bag.read(["/cam"])]
    finally:
        bag.close()
    np.testing.assert_array_equal(
        [image.data for image in images], NOISE[: len(images)].reshape(len(images), -1)
    )
    return len(images), bag.notes


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", None),
        ("MCAP", "STORAGE"),
        ("MCAP", "FILE"),
        ("SQLITE3", None),
        ("SQLITE3", "FILE"),
        ("SQLITE3", "MESSAGE"),
    ],
)
def test_every_kind_of_ros_2_bag_is_read_whole(tmp_path, storage, compression):
    assert read(write_bag(tmp_path / "day one é.bag", RECORDS, storage, compression)) == (40, [])


def test_a_ros_1_bag_and_a_bare_mcap_are_read_whole(tmp_path):
    assert read(write_ros1_bag(tmp_path / "old.bag", RECORDS)) == (40, [])
    file = next(write_bag(tmp_path / "new", RECORDS).glob("*.mcap"))
    assert read(file.rename(tmp_path / "BARE.MCAP")) == (40, [])


def test_a_split_bag_is_read_in_order_and_a_lost_part_is_noticed(tmp_path):
    first, second = write_bag(tmp_path / "a", RECORDS[:25]), write_bag(tmp_path / "b", RECORDS[25:])
    shutil.move(second / "b.mcap", first)
    about = YAML().load(first / "metadata.yaml")
    about["rosbag2_bagfile_information"]["message_count"] = 40
    YAML().dump(about, first / "metadata.yaml")
    with pytest.raises(InputError, match=r"holds 25 messages but its metadata\.yaml counts 40"):
        Bag(first)
    about["rosbag2_bagfile_information"]["relative_file_paths"].append("b.mcap")
    YAML().dump(about, first / "metadata.yaml")
    assert read(first) == (40, [])


@pytest.mark.parametrize("compression", [None, "STORAGE"])
@pytest.mark.parametrize("tail", [b"", bytes(300_000)], ids=["cut", "zeros after the cut"])
def test_an_mcap_cut_by_a_power_loss_yields_its_whole_chunks_and_says_so(
    tmp_path, compression, tail
):
    bag = write_bag(tmp_path / "pass", RECORDS, "MCAP", compression)
    (bag / "metadata.yaml").unlink()
    cut(bag / "pass.mcap", 0.6)
    with (bag / "pass.mcap").open("ab") as file:
        file.write(tail)
    count, notes = read(bag)
    assert count == 18  # two chunks of nine; the third was cut
    assert notes == ["pass.mcap was cut short; 18 whole messages were read"]


def test_other_cut_bags_are_refused_with_the_repair(tmp_path):
    cut(write_ros1_bag(tmp_path / "old.bag", RECORDS), 0.6)
    with pytest.raises(InputError, match="rosbag reindex"):
        read(tmp_path / "old.bag")
    bag = write_bag(tmp_path / "new", RECORDS, "SQLITE3")
    cut(bag / "new.db3", 0.6)
    with pytest.raises(InputError, match=r"\.recover"):
        read(bag)
    (bag / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="ros2 bag reindex"):
        read(bag)


@pytest.mark.parametrize(("name", "count"), [("talker_mcap", 20), ("images.bag", 3)])
def test_bags_that_trip_the_library_s_own_readers(data, name, count):
    bag = Bag(data / "bags" / name)
    assert len(list(bag.read(bag.types))) == count
    bag.close()
