import numpy as np
import pytest

from support.fields import photo, scenario
from weed_perception.simulation.drawn import draw_field
from weed_perception.simulation.field import Field, lay_end_to_end


def time_over(drive, x):
    return np.interp(x - 0.5, drive.track.x, drive.track.times)


def test_a_seed_gives_one_field():
    first, again, other = (draw_field(seed, 0.6) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.rgb, again.rgb)
    assert (first.labels != other.labels).any()


def test_the_camera_shows_each_photograph_as_it_was_taken():
    drive = scenario(on=lay_end_to_end([photo(0), photo(1)]), image_size=(960, 720))
    for index in (0, 1):
        camera, time = drive.cameras["camera"], time_over(drive, 0.18 + 0.36 * index)
        assert np.abs(camera.rgb(time).astype(int) - photo(index)[0]).mean() < 0.5
        np.testing.assert_array_equal(camera.labels(time), photo(index)[1])


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ({}, (140, 159)),
        ({"exposure": 0.004}, (136, 163)),
        ({"readout": 0.03}, (133, 155)),
        ({"plant_height": 0.1}, (130, 154)),
    ],
)
def test_blur_rolling_shutter_and_height_move_a_stripe_as_they_should(conditions, rows):
    """A stripe 20 to 40 mm ahead of the lens, at 1 mm a pixel and 2 m/s."""
    labels = np.zeros((2000, 960), np.uint8)
    labels[920:960] = 2
    drive = scenario(
        on=Field(np.dstack([labels * 127] * 3), labels, 0.0005),
        speed=2,
        view_width=0.48,
        **conditions,
    )
    lit = np.flatnonzero(drive.cameras["camera"].rgb(time_over(drive, 0.5))[:, 240, 0] > 5)
    assert (lit[0], lit[-1]) == pytest.approx(rows, abs=1)
