"""Fast DDS profiles, all derived from the shipped one."""

import re
from importlib import resources

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_UDP = "<type>UDPv4</type>"
_LOOPBACK = f"{_UDP}<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
# A process pays for all of its segment, and only those that publish camera frames need much.
_SEGMENT_MB = {"segmentation": 3, "player": 32, "simulator": 32}
# Packets for a computer that has vanished fill the socket's buffer, and a send would then wait.
_NEVER_BLOCK = "sprayer_planner", "valve_driver"


def profile(node: str, loopback: bool = False) -> str:
    text = resources.files("weed_perception.config").joinpath("fastdds.xml").read_text()
    text = re.sub(r"(?<=<segment_size>)\d+", str(int(_SEGMENT_MB.get(node, 0.5) * 2**20)), text)
    if node in _NEVER_BLOCK:
        text = text.replace(_UDP, f"{_UDP}<non_blocking_send>true</non_blocking_send>")
    return text.replace(_UDP, _LOOPBACK) if loopback else text
