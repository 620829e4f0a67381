"""Fills a template to make one self-contained page."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from weed_perception.classes import Array
from weed_perception.formats.images import jpeg


def percent(share: float | None, digits: int = 1) -> str:
    return "n/a" if share is None else f"{share:.{digits}%}"


def number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def _data_url(rgb: Array) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(rgb)).decode()


def rendered(template: str, values: Mapping[str, Any]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": percent,
        "number": number,
        "data_url": _data_url,
        "path_segment": lambda name: quote(name, safe="", errors="surrogateescape"),
    }
    return environment.get_template(template).render(values)


def write_page(path: Path, template: str, values: Mapping[str, Any]) -> None:
    path.write_text(rendered(template, values), "utf-8", "replace")
