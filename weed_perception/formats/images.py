"""Photographs and image messages as (rows, columns, 3) RGB bytes."""

import contextlib
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps
from rosbags import image as rosbags_image
from rosbags.image.image import ImageError, convert_color, to_cvtype

from weed_perception.classes import Array, Size
from weed_perception.errors import InputError
from weed_perception.formats.messages import Message

MAX_PIXELS = 64_000_000
MIN_SIDE_PX = 32
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
_COLOUR = re.compile(r"(rgb|bgr)a?(8|16)|bayer_[rgb]{4}(8|16)|yuv422(_yuy2)?|yuyv|uyvy|nv12|nv21")
_SHRINKING = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_DAMAGE = OSError, ValueError, SyntaxError, Image.DecompressionBombError


def files_in(folder: Path, suffixes: set[str] = PHOTO_SUFFIXES) -> list[Path]:
    """A folder's files of some kinds in natural order, without hidden ones."""
    files = (p for p in folder.iterdir() if p.suffix.lower() in suffixes and p.is_file())
    return sorted((p for p in files if not p.name.startswith(".")), key=natural_order)


def natural_order(path: Path) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or min(width, height) < MIN_SIDE_PX:
        limits = f"{MIN_SIDE_PX} pixels a side to {MAX_PIXELS // 10**6} megapixels"
        raise InputError(f"the image is {width}x{height}; it must be from {limits}")


def open_upright(path: Path) -> tuple[Image.Image, int]:
    """Load an image file turned by its rotation tag, and give that tag (1 if it has none)."""
    try:
        with Image.open(path) as image:
            _check_size(*image.size)
            tag = image.getexif().get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(image, in_place=True)
            return image, tag
    except _DAMAGE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def photo_pixels(image: Image.Image, path: Path) -> Array:
    if Image.getmodebase(image.mode) == "L":
        raise InputError(f"{path}: a grey image ({image.mode}) cannot tell crop from weed")
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_photo(path: Path) -> Array:
    return photo_pixels(open_upright(path)[0], path)


def decode_message(message: Message) -> Array:
    """Decode a `sensor_msgs` Image or CompressedImage, live or from a bag."""
    return decode_shrunk(message, lambda size: 1)[0]


def decode_shrunk(message: Message, spare: Callable[[Size], float]) -> tuple[Array, Size]:
    """The pixels, and the whole image's size. `spare` says by what factor an image of some size
    may shrink, and a JPEG then skips that detail as it is decoded."""
    try:
        if hasattr(message, "format"):
            return _decompress(message, spare)
        return _unpack(message), (message.width, message.height)
    except (ImageError, cv2.error) as error:
        raise InputError(f"the image cannot be decoded: {' '.join(str(error).split())}") from None


def _unpack(message: Message) -> Array:
    encoding = message.encoding.lower()
    if not _COLOUR.fullmatch(encoding):
        raise InputError(f"encoding '{message.encoding}' is not a colour image")
    _check_size(message.width, message.height)
    bits, _, _, channels = to_cvtype(encoding)
    row_bytes = message.width * channels * bits // 8
    rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height
    step = message.step or row_bytes
    if step < row_bytes or len(message.data) < rows * step:
        shape = f"{message.width}x{message.height} {encoding} with step {message.step}"
        raise InputError(f"{len(message.data)} bytes do not make an image of {shape}")
    # rosbags-image takes no notice of `step`, nor of the chroma rows of NV12 and NV21.
    data = np.ascontiguousarray(message.data[: rows * step].reshape(rows, step)[:, :row_bytes])
    packed = replace(message, data=data, height=rows, encoding=encoding)
    return rosbags_image.image_to_cvimage(packed, "rgb8")


def _decompress(message: Message, spare: Callable[[Size], float]) -> tuple[Array, Size]:
    data = message.data.tobytes()
    try:
        with Image.open(io.BytesIO(data)) as head:
            size, kind = head.size, head.format
            shrinks = kind == "JPEG" and head.mode == "RGB" and "exif" not in head.info
    except _DAMAGE:
        raise InputError(f"the '{message.format}' data is not an image") from None
    _check_size(*size)
    # OpenCV 4 fills in a JPEG whose last scan has no end marker, and says nothing.
    if kind == "JPEG" and data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
        raise InputError(f"the '{message.format}' data is corrupt: it is cut short")
    most = spare(size) if shrinks else 1
    way = next((way for by, way in _SHRINKING.items() if by <= most), None)
    pixels = None
    with contextlib.suppress(AssertionError):
        pixels = (
            cv2.imdecode(message.data, way)
            if way
            else rosbags_image.compressed_image_to_cvimage(message)
        )
    if pixels is None:
        raise InputError(f"the '{message.format}' data is corrupt")
    return _as_rgb(pixels, message.format), size if way else (pixels.shape[1], pixels.shape[0])


def _as_rgb(pixels: Array, stated: str) -> Array:
    form = stated.lower()
    if pixels.ndim == 3:
        # As in image_transport, "compressed rgb8" says that the encoder was fed swapped channels.
        return pixels if "compressed rgb" in form else convert_color(pixels, "bgr8", "rgb8")
    if mosaic := re.search("bayer_[rgb]{4}", form):
        return convert_color(pixels, f"{mosaic[0]}8", "rgb8")
    raise InputError(f"format '{stated}' holds a mono image, not a colour one")


def jpeg(rgb: Array, quality: int = 80) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
