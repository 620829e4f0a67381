"""A field's place on the Earth, by a projection that the product does not use."""

import cmath

from pyproj import Proj

from weed_perception.formats import messages

_GRID = Proj(proj="tmerc", lat_0=-33.4, lon_0=148.2, ellps="WGS84")
_TURN = cmath.exp(2.2j)


def degrees(place):
    """Longitude and latitude of x + iy in the field."""
    return _GRID((place * _TURN).real, (place * _TURN).imag, inverse=True)


def in_field(longitude, latitude):
    return complex(*_GRID(longitude, latitude)) / _TURN


def fix_message(stamp, place):
    longitude, latitude = degrees(place)
    header = messages.header(stamp, "gnss")
    return messages.make(messages.GNSS, header=header, longitude=longitude, latitude=latitude)
