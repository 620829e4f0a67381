"""The life of a node's process."""

import ctypes
import gc
import importlib
import os
import signal
import sys
import tempfile

import rclpy
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions

from weed_perception.errors import InputError
from weed_perception.nodes.transport import PROFILE_VARIABLE, profile
from weed_perception.threads import calm_thread_pools

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_OFF_THE_SPRAY_PATH = "species", "advisor"
LIBC = ctypes.CDLL(None)


def start_ros(arguments: list[str] | None = None) -> None:
    # rclpy's own handlers would shut its context down before the valves' last message.
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def main(name: str) -> None:
    """Run the node of the module `name` until a signal comes or the node is done."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
    calm_thread_pools()
    if name in _OFF_THE_SPRAY_PATH:
        os.nice(19)  # before any thread starts, so that all of them inherit it
    module = importlib.import_module(f"weed_perception.nodes.{name}")
    start_ros()
    try:
        with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:  # read as the node is made
            print(profile(name), file=file, flush=True)
            os.environ.setdefault(PROFILE_VARIABLE, file.name)
            node = getattr(module, name.title().replace("_", ""))(name)
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(node, "done", True))
        gc.freeze()  # a full collection over all the imports takes longer than a frame
        LIBC.malloc_trim(0)  # returns what start-up borrowed
        try:
            node.run()
        finally:
            node.stop()
            for publisher in node.publishers:  # or its last words may never arrive
                publisher.wait_for_all_acked(Duration(seconds=0.2))
            node.destroy_node()
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
