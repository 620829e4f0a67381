"""`doctor`."""

import re
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from weed_perception.cli import options
from weed_perception.errors import InputError

if TYPE_CHECKING:
    from weed_perception.doctor.survey import Survey


def doctor(
    config: options.Config = None,
    crop: options.Crop = None,
    model: options.Model = None,
    detector: options.Detector = None,
    live: Annotated[bool, Option("--live", help="Also listen to the running robot.")] = False,
    namespace: Annotated[str, Option(help="As given to the launch file.")] = "",
    image_topic: Annotated[str, Option(help="As given to the launch file.")] = "",
    seconds: Annotated[float, Option(min=1, max=600, help="How long to listen.")] = 3.0,
    json: options.Json = False,
) -> None:
    """Check the installation, the description, the model and a live graph.

    It opens no valve and arms nothing. The status is 1 if a check fails.
    """
    from weed_perception.doctor.checkup import checkup
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.results import as_json
    from weed_perception.settings import TOPIC_PATTERN, Settings

    for name in filter(None, (namespace.strip("/"), image_topic)):
        if not re.fullmatch(TOPIC_PATTERN, name):
            raise InputError(f"'{name}' is not a ROS name")

    def describe() -> Settings:
        return load_settings(config).with_segmenter(crop, model).with_named(detector=detector)

    def listen(settings: Settings) -> "Survey":
        from weed_perception.nodes import surveyor

        return surveyor.listen(settings, namespace.rstrip("/"), image_topic, seconds)

    findings = []
    for finding in checkup(describe, listen if live else None):
        findings.append(finding)
        if not json:
            print(finding, flush=True)
    sound = all(finding.level != "fail" for finding in findings)
    if json:
        print(as_json({"ok": sound, "checks": [vars(finding) for finding in findings]}))
    raise Exit(0 if sound else 1)
