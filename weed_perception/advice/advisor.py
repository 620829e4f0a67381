"""Advice for a person to read. Nothing here can reach a valve."""

from dataclasses import replace
from typing import Any

import numpy as np

from weed_perception.advice.eligibility import Choice, sort_out
from weed_perception.advice.field import FieldSummary
from weed_perception.advice.products import Product
from weed_perception.classes import UNKNOWN
from weed_perception.settings import Advice

CAUTION = "The product's label and local law come before this advice."


def _entry(choice: Choice) -> dict[str, Any]:
    product = choice.product
    return {
        "name": product.name,
        "active_ingredient": product.active_ingredient,
        "group": product.group,
        "rate": str(product.rate),
        "amount": choice.amount,
        "amount_unit": product.rate.unit,
        "controls": choice.controls,
        "misses": choice.misses,
        "restrictions": product.restrictions,
        "reason": choice.reason or None,
    }


def advise(products: list[Product], field: FieldSummary, settings: Advice) -> dict[str, Any]:
    """As JSON values. A server that fails costs only the prose, and `notes` says why."""
    if field.is_foreign:
        field = replace(field, species={UNKNOWN: sum(field.species.values())})
    (choices, refused), notes = sort_out(products, field), []
    if settings.server and choices:
        from weed_perception.advice.ranking import ranked
        from weed_perception.advice.server import NoAnswerError

        try:
            choices = ranked(choices, products, field, settings)
        except NoAnswerError as error:
            notes.append(f"the language model's server was of no use: {error}")
    if field.is_foreign:
        cause = "the species model does not know this field's weeds, so its names are not used"
        notes.append(f"{cause}; name any that you have seen")
    elif unknown := field.species.get(UNKNOWN):
        share = f"{unknown} of {sum(field.species.values())}"
        notes.append(
            f"{share} weeds looked at are of no known species; name any that you have seen"
        )
    elif field.cover["weed"] and not field.weeds:
        notes.append("no weed was identified; name any that you have seen")
    area, basis = field.area_to_spray()
    return {
        "crop": field.crop,
        "species": field.species,
        "scouted": [*field.scouted],
        "cover": field.cover,
        "fractal_dimension": field.fractal_dimension,
        "area_m2": area,
        "area_basis": basis,
        "products": [*map(_entry, choices)],
        "ineligible": refused,
        "notes": notes,
    }


def amount_text(entry: dict[str, Any]) -> str:
    digits = np.format_float_positional(entry["amount"], 3, fractional=False, trim="-")
    return f"{digits} {entry['amount_unit']}"


def field_lines(advice: dict[str, Any]) -> list[str]:
    counted = sorted(advice["species"].items(), key=lambda pair: -pair[1])
    weeds = [f"{name} ({count})" for name, count in counted] + advice["scouted"]
    return [
        f"Weeds in {advice['crop']}: {', '.join(weeds) or 'none identified'}.",
        f"Area to spray: {advice['area_m2']:.2f} m² ({advice['area_basis']}).",
        *["No product in the table is eligible."] * (not advice["products"]),
    ]


def as_text(advice: dict[str, Any]) -> str:
    lines = field_lines(advice)
    for rank, entry in enumerate(advice["products"], 1):
        facts = f"{entry['active_ingredient']}, group {entry['group']}"
        lines.append(f"{rank}. {entry['name']} ({facts}): {amount_text(entry)} at {entry['rate']}")
        details = {
            "controls": ", ".join(entry["controls"]),
            "misses": ", ".join(entry["misses"]),
            "restrictions": entry["restrictions"],
            "the language model says": entry["reason"],
        }
        lines += [f"   {name}: {text}" for name, text in details.items() if text]
    lines += [f"Not {name}: {why}." for name, why in advice["ineligible"].items()]
    return "\n".join([*lines, CAUTION])
