"""An evaluation in words, for the terminal and the page alike."""

from pathlib import Path
from typing import Any

from weed_perception.formats.results import as_json
from weed_perception.scoring.gallery import Gallery
from weed_perception.scoring.page import number, percent, write_page


def _rows(figures: dict[str, Any]) -> dict[str, str]:
    rows = {
        "photographs": str(figures["photographs"]),
        "held by the view checks": str(figures["held"]),
    }
    if "miou" in figures:
        rows["mIoU"] = number(figures["miou"])
        rows |= {f"IoU, {name}": number(value) for name, value in figures["iou"].items()}
        rows |= {name: number(figures[name.lower()]) for name in ("precision", "recall", "F1")}
        rows["crop called weed, by area"] = percent(figures["crop_called_weed"], 2)
        rows["crop called weed, by plant"] = percent(figures["crop_plants_called_weed"])
        for size, weeds in figures["weeds_found"].items():
            rows[f"weeds found, {size}"] = f"{weeds['found']} of {weeds['of']}"
    named = {
        "accuracy": "accuracy",
        "map50": "box mAP50",
        "map75": "box mAP75",
        "map50_95": "box mAP50-95",
        "box_precision": "box precision",
        "box_recall": "box recall",
        "crop_boxes_called_weed": "crop boxes called weed",
    }
    return rows | {name: number(figures[key]) for key, name in named.items() if key in figures}


def table(figures: dict[str, Any]) -> list[list[str]]:
    """A heading row, then a row for each figure."""
    models = [_rows(model) for model in (figures, figures.get("other")) if model]
    heading = ["Figure", "Model", "Other"][: len(models) + 1]
    return [heading, *([name, *(rows.get(name, "n/a") for rows in models)] for name in models[0])]


def verdict(figures: dict[str, Any]) -> str:
    if not (c := figures.get("comparison")):
        return ""
    text = (
        f"The other model is better on {c['better']} and worse on {c['worse']} of "
        f"{c['photographs']} photographs. Its {c['measure']} differs by "
        f"{c['mean_difference']:+.4f} on average"
    )
    if c["p"] is None:
        return f"{text}, with no spread to test."
    low, high = c["interval_95"]
    test = f"paired t = {c['t']:.2f}, p = {c['p']:.3g}, Cohen's d = {c['cohens_d']:.2f}"
    return f"{text} (95% interval {low:+.4f} to {high:+.4f}; {test})."


def write_evaluation(folder: Path, name: str, figures: dict[str, Any], gallery: Gallery) -> None:
    (folder / "summary.json").write_text(as_json(figures))
    page = {
        "name": name,
        "figures": figures,
        "gallery": gallery,
        "table": table(figures),
        "verdict": verdict(figures),
    }
    write_page(folder / "report.html", "evaluation.html", page)
