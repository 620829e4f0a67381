"""Class ids, as they stand in every mask, and the array types that carry them."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

SOIL, CROP, WEED = 0, 1, 2
CLASS_NAMES = ("soil", "crop", "weed")
PLANTS = {"crop": CROP, "weed": WEED}
FALLOW = "fallow"  # the crop name under which every plant is a weed
UNKNOWN = "unknown"  # the species of a plant unlike any that the model knows

SMALLEST_WEED_M2 = 0.5e-4
ASSUMED_M_PER_PX = 0.0005  # for photographs whose ground scale nobody recorded

Array: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]  # width, height


def species_key(name: str) -> str:
    """Equal for "Shepherds_Purse" and "shepherd's purse"."""
    return "".join(filter(str.isalnum, name.casefold()))
