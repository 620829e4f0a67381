"""The robot description: every setting, with its limits."""

import difflib
import math
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from weed_perception.errors import InputError

MAX_NOZZLES = 512
MAX_CAMERAS = 16
MAX_AGOPENGPS_SECTIONS = 64
_PER_CAMERA = "mounts", "intrinsics", "stamp_offset", "ignore"

Offset = Annotated[float, Field(ge=-25, le=25)]
Angle = Annotated[float, Field(ge=-2 * math.pi - 0.01, le=2 * math.pi + 0.01)]
Delay = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
TOPIC_PATTERN = r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$"
Topic = Annotated[str, Field(pattern=TOPIC_PATTERN)]
FullTopic = Annotated[str, Field(pattern=TOPIC_PATTERN.replace("/?", "/", 1))]
Flow = Annotated[float, Field(ge=0, le=100)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_value_as_number(cls, value: Any, info: Any) -> Any:
        is_switch = cls.model_fields[info.field_name].annotation in (bool, bool | None)
        if isinstance(value, bool) and not is_switch:
            raise ValueError("cannot be true or false")
        return value


class Mount(Section):
    xyz: tuple[Offset, Offset, Offset]
    """Position of the camera's lens."""
    rpy: tuple[Angle, Angle, Angle]
    """Roll, pitch and yaw of the camera's body frame: x along the view, z to the image's top."""

    @model_validator(mode="after")
    def _sees_ground(self) -> "Mount":
        if self.xyz[2] < 0.05:
            raise ValueError("xyz must put the camera at least 0.05 m above the ground")
        if math.sin(self.rpy[1]) < math.sin(math.radians(25)):
            raise ValueError("rpy must pitch the camera down by 0.44 rad or more (1.5708 is down)")
        return self

    @property
    def aim_x(self) -> float:
        """Where the middle of the view meets the ground."""
        return self.xyz[0] + self.xyz[2] * math.cos(self.rpy[2]) / math.tan(self.rpy[1])


class Tf(Section):
    base_frame: str | None = Field(None, min_length=1)
    """Take the mounts from `/tf_static`, starting at this frame, in place of `mounts`."""
    base_height: float | None = Field(None, ge=-5, le=5)
    """Height of that frame above the ground: 0 for a `base_footprint`. Needed with it."""

    @model_validator(mode="after")
    def _height_is_stated(self) -> "Tf":
        if self.base_frame and self.base_height is None:
            raise ValueError(f"base_height must say how far {self.base_frame} is above the ground")
        return self


class Boom(Section):
    x: Offset = -0.3
    """Position of the nozzles' footprints along the robot."""
    nozzles: int = Field(12, ge=1, le=MAX_NOZZLES)
    """Number of nozzles; 0 is the leftmost. Taken from `boom.y` when that is given."""
    spacing: float = Field(0.04, gt=0, le=2)
    """Distance between nozzles, on a boom centred on y = 0."""
    y: list[Offset] | None = Field(None, min_length=1)
    """Each nozzle's position, from left to right, in place of `spacing`."""
    spray_width: float = Field(0.04, ge=0.005, le=2)
    """One footprint, across the robot. Footprints may overlap."""
    spray_length: float = Field(0.02, gt=0, le=1)
    """One footprint, along the robot."""
    masked: list[Annotated[int, Field(ge=0, strict=True)]] | None = None
    """Nozzles that stay closed, such as broken ones. Can change while running."""

    @field_validator("masked")
    @classmethod
    def _no_empty_list(cls, masked: list[int] | None) -> list[int] | None:
        return sorted(set(masked or ())) or None  # a ROS parameter cannot be one

    @model_validator(mode="before")
    @classmethod
    def _count_from_positions(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("y"), list) and values["y"]:
            return {"nozzles": len(values["y"]), **values}
        return values

    @model_validator(mode="after")
    def _left_to_right(self) -> "Boom":
        if len(self.positions) != self.nozzles:
            raise ValueError(f"y lists {len(self.positions)} nozzles but nozzles is {self.nozzles}")
        if self.positions != sorted(set(self.positions), reverse=True):
            raise ValueError("y must fall from left (+y) to right")
        if self.masked and self.masked[-1] >= self.nozzles:
            raise ValueError(f"masked names {self.masked[-1]}, and the last is {self.nozzles - 1}")
        if self.width > 50:
            raise ValueError(f"the boom is {self.width:g} m wide, and the limit is 50 m")
        return self

    @property
    def positions(self) -> list[float]:
        return self.y or [((self.nozzles - 1) / 2 - i) * self.spacing for i in range(self.nozzles)]

    @property
    def width(self) -> float:
        return self.positions[0] - self.positions[-1] + self.spray_width


class Gpio(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    pins: list[str] | None = Field(None, min_length=1)
    """One pin for each nozzle, as gpiozero names them: `17`, `GPIO17` or `BOARD11`."""
    active_high: bool | None = None
    """Whether a high level opens a valve. No default: the wrong one opens them all."""
    heartbeat_pin: str | None = None
    """A pin that toggles while the driver is alive, for a watchdog relay."""


class Serial(Section):
    port: str | None = None
    """The board's device, best by its name in `/dev/serial/by-id/`."""
    baud: int = Field(115200, ge=57600, le=4_000_000)
    """As in the sketch."""


class Can(Section):
    channel: str | None = None
    """The bus, such as `can0`."""
    interface: str = "socketcan"
    """The python-can interface."""
    bitrate: int = Field(250_000, ge=125_000, le=1_000_000)
    """Bits a second. With SocketCAN it must be what `ip link` has set."""
    first_id: int = Field(0x320, ge=0, le=0x1FFFFFF0)
    """Identifier of the frame for nozzles 0 to 47; each further 48 add one."""


class AgOpenGps(Section):
    address: IPv4Address | None = None
    """The machine board's IPv4 address."""
    port: int = Field(8888, ge=1, le=65535)
    """Its UDP port."""
    broadcast: bool = False
    """Allow `address` to be a broadcast address."""
    loop_time: float = Field(0.2, ge=0, le=0.2)
    """How often the board's firmware sets its relays. `spray.timing_error` must cover half."""


_NEEDED = {
    "gpio": ("pins", "active_high"),
    "serial": ("port",),
    "can": ("channel",),
    "agopengps": ("address",),
}


class Valve(Section):
    open_delay: Delay | list[Delay] = 0.015
    """From the signal to liquid on the ground. One value, or one for each nozzle."""
    close_delay: Delay | list[Delay] = 0.010
    """From the end of the signal to the last liquid. One value, or one for each nozzle."""
    min_on: Delay | list[Delay] = 0.010
    """The shortest signal that opens the valve. One value, or one for each nozzle."""
    min_off: Delay | list[Delay] = 0.0
    """The shortest rest between signals. One value, or one for each nozzle."""
    flow: Flow | list[Flow] = 0.0
    """Litres a minute from an open nozzle; 0 if unknown. One value, or one for each nozzle."""
    output: Literal["dry_run", "gpio", "serial", "can", "agopengps"] = "dry_run"
    """`gpio`, `serial`, `can` or `agopengps`. `dry_run` only publishes on `sprayer/valves`."""
    supervisor: bool = True
    """Switch `gpio` and `agopengps` from a second process, which closes them if the driver dies."""
    gpio: Gpio = Gpio()
    serial: Serial = Serial()
    can: Can = Can()
    agopengps: AgOpenGps = AgOpenGps()

    @model_validator(mode="after")
    def _output_is_described(self) -> "Valve":
        for name in _NEEDED.get(self.output, ()):
            if getattr(getattr(self, self.output), name) is None:
                raise ValueError(f"the output {self.output} needs valve.{self.output}.{name}")
        return self

    @property
    def is_real(self) -> bool:
        return self.output != "dry_run"


class Spray(Section):
    weed_margin: float = Field(0.01, ge=0, le=0.25)
    """Ground around a weed that is sprayed with it. Can change while running."""
    crop_buffer: float = Field(0.01, ge=0, le=0.25)
    """Ground around the crop that is never sprayed. Can change while running."""
    timing_error: float = Field(0.0005, ge=0, le=0.1)
    """How far an edge or an image's stamp may be off. The buffer grows by this times the speed."""
    min_speed: float = Field(0.1, ge=0.02, le=10)
    """Below this speed a pulse would overdose the ground, so nothing is sprayed."""
    crop_height: float = Field(0.0, ge=0, le=2)
    """The tallest crop. A leaf is protected wherever a height up to this would put it."""
    weed_height: float = Field(0.0, ge=0, le=2)
    """The tallest weed. A leaf is sprayed wherever a height up to this would put it."""
    map_cell: float = Field(0.002, ge=0.001, le=0.02)
    """Side of a cell of the ground map. Raise it for a camera that sees several square metres."""


class Safety(Section):
    image_timeout: float = Field(0.5, gt=0, le=2)
    """Age at which a camera's newest image is stale."""
    odometry_timeout: float = Field(0.25, gt=0, le=1)
    """Age at which the newest odometry is stale."""
    max_crop_risk: Share = 0.02
    """The sprayer will not arm with a model that calls more of the crop a weed than this."""
    max_weed_share: Share = 0.9
    """A greater share of weed in the plants of `weed_share_distance` means another crop."""
    weed_share_distance: float = Field(7.0, ge=0.5, le=100)
    """Length of ground over which `max_weed_share` is judged."""
    max_clock_offset: float = Field(0.005, gt=0, le=0.1)
    """The cameras of one of `computers` are used only while its clock is proven this close."""


class Controls(Section):
    enable_topic: Topic | None = None
    """A `std_msgs/Bool` section switch. Valves stay closed unless it is true."""
    stop_topic: Topic | None = None
    """A `std_msgs/Bool` emergency stop. The sprayer disarms unless it is false."""
    timeout: float = Field(0.5, ge=0, le=5)
    """Silence that counts as off, or as stop. 0 is for latched topics that send only changes."""


class AsApplied(Section):
    folder: Path | None = None
    """Where the robot keeps its record of spray and weeds. Without it, none is kept."""
    max_megabytes: float = Field(2000.0, ge=1, le=1e6)
    """The record's size on disk, beyond which its oldest part is deleted."""
    gnss_topic: Topic = "fix"
    """The `sensor_msgs/NavSatFix` that places the record on the Earth."""
    antenna: tuple[Offset, Offset] = (0.0, 0.0)
    """x and y of that receiver's antenna."""
    unsure_frames: int = Field(0, ge=0, le=1000)
    """How many of the frames that the model was least sure of to keep, in `unsure/` there."""

    @model_validator(mode="after")
    def _has_folder(self) -> "AsApplied":
        if self.unsure_frames and not self.folder:
            raise ValueError("unsure_frames needs as_applied.folder")
        return self


class Inference(Section):
    providers: list[str] = Field(["CPUExecutionProvider"], min_length=1)
    """ONNX Runtime execution providers, first choice first. A missing one is an error."""
    threads: int = Field(2, ge=1, le=256)
    """Threads that run the network on the CPU."""
    band: tuple[Share, Share] = (0.0, 1.0)
    """The rows to segment, top and bottom, in shares of the image. The rest counts as unseen."""

    @field_validator("band")
    @classmethod
    def _tall_enough(cls, band: tuple[float, float]) -> tuple[float, float]:
        if band[1] - band[0] < 0.1:
            raise ValueError("must run from top to bottom, over a tenth of the image or more")
        return band

    def band_rows(self, rows: int) -> slice:
        return slice(math.floor(self.band[0] * rows), math.ceil(self.band[1] * rows))


class Advice(Section):
    products: Path | None = None
    """The table of products that may be used. With it, the advisor node runs."""
    server: str | None = Field(None, pattern=r"^https?://[^/\s]+\S*$")
    """An OpenAI-compatible server, such as `http://127.0.0.1:8080`. Without it, nothing is sent."""
    model: str = "llama3.2"
    """The language model's name on that server."""
    timeout: float = Field(60.0, ge=0.1, le=600)
    """The longest wait for its answer."""


class Qos(Section):
    reliability: Literal["reliable", "best_effort"] | None = None
    durability: Literal["volatile", "transient_local"] | None = None
    history: Literal["keep_last"] | None = None
    depth: int | None = Field(None, ge=1, le=1000)


class Settings(Section):
    crop: str | None = None
    """The crop to protect, which picks the shipped model. `fallow` sprays every plant."""
    model: Path | None = None
    """A model file to use in place of the shipped one."""
    detector: str | None = None
    """A shipped detector or a file, for the boxes. With no segmenter, they guide the spray too."""
    species: str | None = None
    """A shipped species model or a file. With it, the species node runs."""
    cameras: list[Name] = Field(["camera"], min_length=1, max_length=MAX_CAMERAS)
    """Camera names. Each is the prefix of that camera's topics."""
    mounts: dict[Name, Mount] = {"camera": Mount(xyz=(0.5, 0, 0.5), rpy=(0, 1.5708, 0))}
    """Where each camera is."""
    intrinsics: dict[Name, Path] = {}
    """A ROS calibration file for each camera whose `camera_info` is absent or uncalibrated."""
    stamp_offset: dict[Name, Annotated[float, Field(ge=-1, le=1)]] = {}
    """Seconds to add to a camera's stamps to get the middle of the exposure."""
    ignore: dict[Name, dict[Name, list[Share]]] = {}
    """Named polygons `[x0, y0, x1, y1, ...]` that do not show ground, in shares of the image."""
    computers: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    """Other computers by name, each with the cameras that it segments."""
    tf: Tf = Tf()
    boom: Boom = Boom()
    valve: Valve = Valve()
    spray: Spray = Spray()
    safety: Safety = Safety()
    controls: Controls = Controls()
    as_applied: AsApplied = AsApplied()
    inference: Inference = Inference()
    advice: Advice = Advice()
    qos_overrides: dict[FullTopic, dict[Literal["publisher", "subscription"], Qos]] = {}
    """By full topic name and end: `reliability`, `durability` or `depth`."""
    use_sim_time: bool = False
    """Follow `/clock`."""

    @field_validator("crop")
    @classmethod
    def _one_spelling(cls, crop: str | None) -> str | None:
        return crop_name(crop or "") or None

    @model_validator(mode="before")
    @classmethod
    def _no_default_mount_beside_tf(cls, values: Any) -> Any:
        match values:
            case {"tf": {"base_frame": str()} | Tf(base_frame=str())}:
                return {"mounts": {}, **values}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        if self.tf.base_frame and self.mounts:
            raise ValueError("mounts: cannot be given beside tf.base_frame; remove one of them")
        for section in _PER_CAMERA:
            for camera in getattr(self, section).keys() - set(self.cameras):
                if section in self.model_fields_set:
                    raise ValueError(f"{section}.{camera}: no such name in cameras")
        for camera in self.cameras:
            self._check_camera(camera)
        for name, value in self.valve:
            if isinstance(value, list) and len(value) != self.boom.nozzles:
                raise ValueError(
                    f"valve.{name}: {len(value)} values for {self.boom.nozzles} nozzles"
                )
        for camera in self.remote_cameras:
            if camera not in self.cameras or self.remote_cameras.count(camera) > 1:
                raise ValueError(f"computers: {camera} is not in cameras, or is listed twice")
        self._check_output()
        return self

    def _check_output(self) -> None:
        valve, nozzles = self.valve, self.boom.nozzles
        if valve.is_real and self.use_sim_time:
            raise ValueError(f"use_sim_time: the output {valve.output} refuses simulated time")
        if valve.output == "gpio" and (pins := len(valve.gpio.pins or ())) != nozzles:
            raise ValueError(f"valve.gpio.pins: {pins} pins for {nozzles} nozzles")
        if valve.output == "agopengps":
            if nozzles > MAX_AGOPENGPS_SECTIONS:
                raise ValueError(f"boom: AgOpenGPS carries {MAX_AGOPENGPS_SECTIONS} nozzles")
            if self.spray.timing_error < (half := valve.agopengps.loop_time / 2):
                cause = "since the board switches only once in valve.agopengps.loop_time"
                raise ValueError(f"spray.timing_error: must be at least {half:g}, {cause}")

    def _check_camera(self, camera: str) -> None:
        if self.cameras.count(camera) > 1:
            raise ValueError(f"cameras: {camera} is listed twice")
        if camera in self.mounts:
            self._check_mount(camera, self.mounts[camera])
        elif not self.tf.base_frame:
            raise ValueError(f"mounts.{camera}: missing")
        for name, polygon in self.ignore.get(camera, {}).items():
            if len(polygon) < 6 or len(polygon) % 2:
                raise ValueError(f"ignore.{camera}.{name}: needs three or more x, y pairs")

    def _check_mount(self, camera: str, mount: Mount) -> None:
        if mount.aim_x <= self.boom.x:
            raise ValueError(f"mounts.{camera}: must look at ground ahead of boom.x")
        for height in ("crop_height", "weed_height"):
            if getattr(self.spray, height) > mount.xyz[2] / 2:
                raise ValueError(f"spray.{height}: over half the height of mounts.{camera}")

    @property
    def remote_cameras(self) -> list[str]:
        return [camera for cameras in self.computers.values() for camera in cameras]

    def per_nozzle(self, valve_setting: str) -> list[float]:
        value = getattr(self.valve, valve_setting)
        return value if isinstance(value, list) else [value] * self.boom.nozzles

    def parameters(self) -> dict[str, Any]:
        """ROS parameters by dotted name, with the uniform lists that rcl insists on."""
        return dict(flattened(self.model_dump(mode="json", exclude_none=True)))

    def changed(self, changes: Mapping[str, Any], source: str = "settings") -> "Settings":
        """A validated copy with some dotted names replaced; None clears one."""
        return from_parameters({**self.parameters(), **changes}, source)

    def only(self, cameras: list[str]) -> "Settings":
        """The description as a computer that segments just these cameras needs it."""
        others = tuple(f"{s}.{c}." for s in _PER_CAMERA for c in self.cameras if c not in cameras)
        dropped = *others, "computers."
        kept = {k: v for k, v in self.parameters().items() if not f"{k}.".startswith(dropped)}
        return from_parameters(kept | {"cameras": cameras})

    def with_mounts(self, mounts: Mapping[str, Mount], source: str) -> "Settings":
        """The description with the mounts that `/tf_static` gave."""
        found = dict(flattened({"mounts": {c: mount.model_dump() for c, mount in mounts.items()}}))
        return self.changed(found | {"tf.base_frame": None, "tf.base_height": None}, source)

    def rehearsal(self) -> "Settings":
        """For nodes that are fed a simulation or a bag: all on this computer, with no real valve,
        no switch to wait for, and nothing added to the robot's record."""
        robot = "valve.output", "computers.", "controls.", "as_applied.", "advice."
        kept = {k: v for k, v in self.parameters().items() if not k.startswith(robot)}
        return from_parameters(kept)

    def with_segmenter(self, crop: str | None, model: Path | None) -> "Settings":
        """Apply a user's choice. Naming only a crop means that crop's shipped model."""
        if not crop and not model:
            return self
        return self.changed({"crop": crop or self.crop, "model": model and model.absolute()})

    def detector_alone(self) -> "Settings":
        """For the detector that stands beside a segmenter."""
        return self.model_copy(update={"crop": None, "model": None})

    def with_named(self, **models: str | None) -> "Settings":
        """Apply a user's choice of `detector` or `species`: a shipped model's name, or a file."""
        chosen = {key: name_or_file(name, Path()) for key, name in models.items() if name}
        return self.changed(chosen) if chosen else self


def described_fields(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """By dotted name, for the nodes' parameter descriptions and the reference page."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from described_fields(type(field.default), f"{prefix}{name}.")
        elif field.description:
            yield f"{prefix}{name}", field


def is_name(text: str) -> bool:
    return not {".", "/"} & set(text)


def name_or_file(text: str, folder: Path) -> str:
    path = folder.absolute() / Path(text).expanduser()
    return text if is_name(text) and not path.is_file() else str(path)


def crop_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


Model = TypeVar("Model", bound=BaseModel)


def validated(schema: type[Model], values: Any, source: object) -> Model:
    """Validate, turning the first failure into one line that names the field."""
    try:
        return schema.model_validate(values)
    except ValidationError as failure:
        # A misspelt name also shows as a missing one, and the misspelling is the cause.
        error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
        name = ".".join(str(part) for part in error["loc"] if "constrained-" not in str(part))
        cause = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            guesses = difflib.get_close_matches(name, _known_names(), 1, 0.75)
            cause = "unknown setting" + "".join(f"; did you mean {guess}?" for guess in guesses)
        raise InputError(": ".join(filter(None, (str(source), name, cause)))) from None


def _known_names() -> list[str]:
    return [*Settings.model_fields, *dict(flattened(Settings().model_dump()))]


def from_parameters(parameters: Mapping[str, Any], source: object = "parameters") -> Settings:
    tree: dict[str, Any] = {}
    for name, value in parameters.items():
        *sections, leaf = name.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
            if not isinstance(branch, dict):
                raise InputError(f"{source}: {section}: is given both a value and settings")
        branch[leaf] = value
    return validated(Settings, tree, source)
