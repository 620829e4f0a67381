"""One picture in every form that cameras publish, encoded here without the product's code."""

import io

import numpy as np
from PIL import Image

from weed_perception.formats import messages


def raw(encoding, pixels, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)))
    return messages.make(
        messages.IMAGE,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def compressed(form, pixels, kind="JPEG"):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, quality=95, compress_level=1)
    data = np.frombuffer(buffer.getvalue(), np.uint8)
    return messages.make(messages.COMPRESSED_IMAGE, format=form, data=data)


def mosaic(rgb, pattern):
    result = np.empty(rgb.shape[:2], rgb.dtype)
    for index, colour in enumerate(pattern):
        cells = np.s_[index // 2 :: 2, index % 2 :: 2]
        result[cells] = rgb[..., "rgb".index(colour)][cells]
    return result


def yuv422(rgb, luma_first):
    matrix = [[65.48, 128.55, 24.97], [-37.8, -74.2, 112.0], [112.0, -93.79, -18.21]]
    y, u, v = np.moveaxis(rgb @ np.transpose(matrix) / 255 + (16, 128, 128), 2, 0)
    chroma = np.dstack([(c[:, ::2] + c[:, 1::2]) / 2 for c in (u, v)]).reshape(y.shape)
    return np.dstack([y, chroma] if luma_first else [chroma, y]).round().astype(np.uint8)


def _deep(rgb):
    return rgb.astype(np.uint16) << 8 | 0x80


def _with_alpha(rgb):
    return np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])


ENCODERS = {
    "rgb8": lambda rgb: raw("rgb8", rgb),
    "bgr8": lambda rgb: raw("bgr8", rgb[..., ::-1]),
    "rgba8": lambda rgb: raw("rgba8", _with_alpha(rgb)),
    "bgra8": lambda rgb: raw("bgra8", _with_alpha(rgb[..., ::-1])),
    "rgb16": lambda rgb: raw("rgb16", _deep(rgb)),
    "padded": lambda rgb: raw("rgb8", rgb, padding=64),
    "big-endian": lambda rgb: raw("rgb16", _deep(rgb), padding=6, big_endian=True),
    **{name: lambda rgb, n=name: raw(n, yuv422(rgb, False)) for name in ("yuv422", "uyvy")},
    **{name: lambda rgb, n=name: raw(n, yuv422(rgb, True)) for name in ("yuv422_yuy2", "yuyv")},
    **{
        f"bayer_{p}8": lambda rgb, p=p: raw(f"bayer_{p}8", mosaic(rgb, p))
        for p in ("rggb", "bggr", "gbrg", "grbg")
    },
    "bayer_grbg16": lambda rgb: raw("bayer_grbg16", mosaic(_deep(rgb), "grbg")),
    **{
        form: lambda rgb, form=form: compressed(form, rgb)
        for form in ("jpg", "jpeg", "rgb8; jpeg compressed bgr8")
    },
    "png": lambda rgb: compressed("png", rgb, "PNG"),
    "bayer in jpeg": lambda rgb: compressed("bayer_rggb8; jpeg compressed ", mosaic(rgb, "rggb")),
}


def agreement(mask, reference):
    """The share of plant pixels, in either mask, on which two masks agree."""
    plants = (mask > 0) | (reference > 0)
    return (mask == reference)[plants].mean()
