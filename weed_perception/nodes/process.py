"""The life of a node's process."""

import ctypes
import gc
import importlib
import os
import signal
import sys
from importlib import resources

import rclpy
from rclpy.signals import SignalHandlerOptions

from weed_perception.errors import InputError

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
LARGE_IMAGES_PROFILE = resources.files("weed_perception.config").joinpath("fastdds.xml")
IMAGE_PUBLISHERS = "segmentation", "player"  # the others need not pay for its shared memory
LIBC = ctypes.CDLL(None)


def start_ros(arguments: list[str] | None = None) -> None:
    # rclpy's own handlers would shut its context down before the valves' last message.
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def main(name: str) -> None:
    """Run the node of the module `name` until a signal comes or the node is done."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    # The arrays are small, and idle worker threads would spin on the cores that inference needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    module = importlib.import_module(f"weed_perception.nodes.{name}")
    if name in IMAGE_PUBLISHERS:
        os.environ.setdefault(PROFILE_VARIABLE, str(LARGE_IMAGES_PROFILE))
    start_ros()
    try:
        node = getattr(module, name.title().replace("_", ""))(name)
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(node, "done", True))
        gc.freeze()  # a full collection over all the imports takes longer than a frame
        getattr(LIBC, "malloc_trim", int)(0)  # returns what start-up borrowed, where glibc can
        try:
            node.run()
        finally:
            node.stop()
            node.destroy_node()
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
