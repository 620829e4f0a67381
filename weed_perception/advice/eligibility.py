"""Which products may be used on a field, and how much of each. No language model has a say here."""

from dataclasses import dataclass

from weed_perception.advice.field import FieldSummary
from weed_perception.advice.products import Product
from weed_perception.classes import UNKNOWN, species_key

_EVERY_WEED = {"any", "all", "anyweed", "allweeds"}


@dataclass(frozen=True)
class Choice:
    product: Product
    controls: list[str]
    misses: list[str]
    amount: float
    """In the unit of the product's rate."""
    reason: str = ""
    """The language model's."""


def sort_out(products: list[Product], field: FieldSummary) -> tuple[list[Choice], dict[str, str]]:
    """The eligible ones, those that control most first; and by name why each other one is not."""
    unnamed = field.species.get(UNKNOWN) or (field.cover["weed"] > 0 and not field.weeds)
    present, choices, refused = field.weeds + [UNKNOWN] * bool(unnamed), [], dict[str, str]()
    for product in products:
        listed = set(map(species_key, product.weeds))
        controls = [
            w for w in present if listed & _EVERY_WEED or species_key(w) in listed - {UNKNOWN}
        ]
        if species_key(field.crop) not in map(species_key, product.crops):
            refused.setdefault(product.name, f"not listed as safe on {field.crop}")
        elif not controls:
            refused[product.name] = "controls none of the weeds identified"
        else:
            misses = [weed for weed in present if weed not in controls]
            amount = product.rate.amount(field.area_to_spray()[0])
            choices.append(Choice(product, controls, misses, amount))
    choices.sort(key=lambda choice: -sum(field.species.get(w, 0) + 1 for w in choice.controls))
    eligible = {choice.product.name for choice in choices}
    return choices, {name: why for name, why in refused.items() if name not in eligible}
