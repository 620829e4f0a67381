"""Start the sprayer, disarmed."""

from launch import LaunchDescription
from weed_perception.nodes.graph import NodeSpec, robot_nodes
from weed_perception.nodes.launching import MODEL_ARGUMENTS, described, description, optional_path

ARGUMENTS = MODEL_ARGUMENTS | {
    "namespace": "A namespace for every node and topic.",
    "image_topic": "The camera's image topic, raw or /compressed; camera_info is taken beside it.",
    "use_sim_time": "true to follow /clock.",
    "record": "A new folder in which to record the pass as a bag.",
    "species": "A shipped species model (seedlings) or a file; starts the species node.",
    "products": "The table of products that may be used; starts the advisor and species nodes.",
}


def nodes(
    namespace: str,
    image_topic: str,
    use_sim_time: str,
    record: str,
    species: str,
    products: str,
    **models: str,
) -> list[NodeSpec]:
    settings = described(**models).with_named(species=species)
    if table := optional_path(products):
        settings = settings.changed({"advice.products": table.absolute()})
    if use_sim_time:
        settings = settings.changed({"use_sim_time": use_sim_time})
    return robot_nodes(settings, namespace, image_topic, optional_path(record))


def generate_launch_description() -> LaunchDescription:
    return description(ARGUMENTS, nodes)
