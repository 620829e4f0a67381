"""Finds a bag's inputs, and lists the choices rather than guess between them."""

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag

_OUR_IMAGES = "/mask", "/overlay"


def topics_of(bag: Bag, *types: str) -> list[str]:
    return sorted(topic for topic, kind in bag.types.items() if kind in types and bag.counts[topic])


def ending_in(bag: Bag, ending: str, msgtype: str) -> str | None:
    return next((t for t in topics_of(bag, msgtype) if f"/{t}".endswith(f"/{ending}")), None)


def _contents(bag: Bag) -> str:
    return ", ".join(
        f"{t} ({kind}, {bag.counts[t]} messages)" for t, kind in sorted(bag.types.items())
    )


def _named(bag: Bag, name: str, choices: list[str], what: str) -> str:
    for wanted in (name.strip("/"), f"{name.strip('/')}/compressed"):
        for topic in choices:
            if topic.strip("/") == wanted:
                return topic
    raise InputError(
        f"{bag.path}: has no {what} topic {name}; it has {', '.join(choices) or 'none'}"
    )


def _several(bag: Bag, what: str, option: str, choices: list[str]) -> InputError:
    return InputError(
        f"{bag.path}: has several {what} topics; choose with {option}: {', '.join(choices)}"
    )


def image_topics(bag: Bag, cameras: list[str], asked: list[str]) -> dict[str, str]:
    """A topic for each camera."""
    images = topics_of(bag, messages.IMAGE, messages.COMPRESSED_IMAGE)
    if asked:
        if len(asked) != len(cameras):
            raise InputError(
                f"--topic: give one for each of the cameras, in order: {', '.join(cameras)}"
            )
        return {
            c: _named(bag, name, images, "image") for c, name in zip(cameras, asked, strict=True)
        }
    bare = {topic: topic.removesuffix("/compressed") for topic in images}
    choices = [
        t
        for t in images
        if not bare[t].endswith(_OUR_IMAGES) and (t == bare[t] or bare[t] not in bare)
    ]
    if not choices:
        raise InputError(
            f"{bag.path}: has no camera images; it holds {_contents(bag) or 'nothing'}"
        )
    if len(cameras) == len(choices) == 1:
        return {cameras[0]: choices[0]}
    by_name = {c: [topic for topic in choices if c in topic.split("/")] for c in cameras}
    if len(cameras) > 1 and all(len(found) == 1 for found in by_name.values()):
        return {camera: found[0] for camera, found in by_name.items()}
    raise _several(bag, "image", f"--topic (one for each of {', '.join(cameras)})", choices)


def info_topic(bag: Bag, image_topic: str, asked: str | None) -> str | None:
    """The camera info beside the images, or else the only one in a bag with one camera."""
    choices = [t for t in topics_of(bag, messages.CAMERA_INFO) if "sprayer/intrinsics/" not in t]
    if asked:
        return _named(bag, asked, choices, "camera info")

    def folder(topic: str) -> str:
        return topic.removesuffix("/compressed").rpartition("/")[0]

    if beside := [topic for topic in choices if folder(topic) == folder(image_topic)]:
        choices = beside
    else:
        images = topics_of(bag, messages.IMAGE, messages.COMPRESSED_IMAGE)
        choices = [topic for topic in choices if folder(topic) not in map(folder, images)]
    if len(choices) > 1:
        raise _several(bag, "camera info", "--info-topic", choices)
    return choices[0] if choices else None


def gnss_topic(bag: Bag, named: str, notes: list[str]) -> str | None:
    """The one that the description names, or else the only one."""
    choices = topics_of(bag, messages.GNSS)
    exact = [topic for topic in choices if topic.strip("/") == named.strip("/")]
    found = exact or [topic for topic in choices if topic.endswith(f"/{named}")] or choices
    if len(found) > 1:
        notes.append(f"no map was made; set as_applied.gnss_topic to one of {', '.join(found)}")
    return found[0] if len(found) == 1 else None


def odometry_topic(bag: Bag, asked: str | None) -> str | None:
    choices = topics_of(bag, messages.ODOMETRY)
    if asked:
        return _named(bag, asked, choices, "odometry")
    if len(choices) > 1:
        raise _several(bag, "odometry", "--odom-topic", choices)
    return choices[0] if choices else None
