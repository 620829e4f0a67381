"""The printed ChArUco board, and finding it in a photograph."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weed_perception.classes import Array
from weed_perception.errors import InputError

COLUMNS, ROWS = 7, 5
PX_PER_MM = 10
_MARKERS = COLUMNS * ROWS // 2
_MIN_CORNERS = 12
_DETECTION_SIDE_PX = 2000


@dataclass(frozen=True)
class Sheet:
    """Each paper size has markers of its own, so a photograph tells which was printed."""

    page_mm: tuple[int, int]
    square_mm: int
    first_marker: int

    def _board(self) -> "cv2.aruco.CharucoBoard":
        dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
        ids = np.arange(_MARKERS, dtype=np.int32) + self.first_marker
        return cv2.aruco.CharucoBoard((COLUMNS, ROWS), 1, 0.75, dictionary, ids)

    def page(self) -> Image.Image:
        """The board in the page's centre, with ticks that point to that centre."""
        width, height = (side * PX_PER_MM for side in self.page_mm)
        square, tick = self.square_mm * PX_PER_MM, 4 * PX_PER_MM
        left, top = (width - COLUMNS * square) // 2, (height - ROWS * square) // 2
        page = Image.new("L", (width, height), 255)
        pattern = self._board().generateImage((COLUMNS * square, ROWS * square))
        page.paste(Image.fromarray(pattern), (left, top))
        draw, x, y = ImageDraw.Draw(page), width // 2, height // 2
        for near in top - 2 * tick, height - top + tick:
            draw.line([x, near, x, near + tick], 0, 4)
        for near in left - 2 * tick, width - left + tick:
            draw.line([near, y, near + tick, y], 0, 4)
        font = ImageFont.load_default(tick)
        draw.text((x + tick, top - tick), "^ FORWARD ^", 0, font, "ls")
        advice = f"Print at 100%: seven squares span {COLUMNS * self.square_mm} mm"
        draw.text((left, top - tick), advice, 0, font, "ls")
        return page

    def corners(self, grey: Array) -> tuple[Array, Array]:
        """Pixels of the inner corners, and their places as forward and left of the centre, in
        squares."""
        zoom = min(_DETECTION_SIDE_PX / max(grey.shape), 1)
        small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        board = self._board()
        found, ids, *_ = cv2.aruco.CharucoDetector(board).detectBoard(small)
        if ids is None or len(ids) < _MIN_CORNERS:
            return np.zeros((0, 2)), np.zeros((0, 2))
        across, down, _ = np.asarray(board.getChessboardCorners())[ids.ravel()].T
        pixels = (found.reshape(-1, 1, 2) + 0.5) / zoom - 0.5
        # OpenCV's versions differ by half a pixel, and its own window may reach into the markers.
        gaps = np.linalg.norm(pixels - pixels[:, 0], axis=2)
        window = max(round(gaps[gaps > 0].min() / 10), 2)
        until = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 50, 0.001
        pixels = cv2.cornerSubPix(grey, pixels.astype(np.float32), (window,) * 2, (-1, -1), until)
        places = np.column_stack([ROWS / 2 - down, COLUMNS / 2 - across])
        return pixels.reshape(-1, 2).astype(float), places


SHEETS = {
    "a4": Sheet((297, 210), 35, 0),
    "letter": Sheet((279, 216), 35, 0),
    "a3": Sheet((420, 297), 52, _MARKERS),
    "a2": Sheet((594, 420), 75, 2 * _MARKERS),
    "a1": Sheet((841, 594), 108, 3 * _MARKERS),
}


def find_board(rgb: Array) -> tuple[Sheet, Array, Array]:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for sheet in SHEETS.values():
        pixels, places = sheet.corners(grey)
        if len(pixels):
            return sheet, pixels, places
    raise InputError(
        f"shows fewer than {_MIN_CORNERS} corners of the board; it must be flat, sharp, evenly "
        "lit and not mirrored, with squares of 30 pixels or more"
    )
