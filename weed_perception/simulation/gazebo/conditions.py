"""What can be chosen about a drive in Gazebo."""

from pydantic import Field

from weed_perception.settings import Section
from weed_perception.simulation.drive import ImageSize


class GazeboConditions(Section):
    speed: float = Field(1.0, ge=0.2, le=5)
    """Speed along the rows, in m/s."""
    passes: int = Field(2, ge=1, le=8)
    """Lanes to drive, with a headland turn after each but the last."""
    frame_rate: float = Field(20.0, ge=4, le=100)
    """Frames a second; the period is rounded to a millisecond."""
    image_size: ImageSize | None = None
    """Pixels, written as `1280x720`; by default 640x480, or 960x720 over photographs."""
    view_width: float | None = Field(None, gt=0)
    """Metres across the middle of the view; by default, enough to cover the boom."""
    latency: float = Field(0.02, ge=0, le=0.4)
    """Simulated seconds from a frame's capture to its plan."""
    weeds_per_m2: float = Field(25.0, ge=0, le=100)
    """Mean density of drawn weeds."""
    crop_height: float = Field(0.06, ge=0.005, le=0.25)
    """Height of the tallest drawn crop, in metres."""
    weed_height: float = Field(0.03, ge=0.005, le=0.25)
    """Height of the tallest drawn weed, in metres."""
    bumps: float = Field(0.0, ge=0, le=0.03)
    """Height of the tallest clod in the wheel tracks, in metres."""
    shadows: bool = True
    """The sun casts shadows on a drawn field."""
    video: bool = True
    """Film the drive."""
