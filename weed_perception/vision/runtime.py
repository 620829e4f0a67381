"""ONNX Runtime, set up for a robot."""

import onnxruntime

from weed_perception.errors import InputError
from weed_perception.settings import Inference


def check_providers(wanted: list[str], present: list[str] | None = None) -> None:
    present = present or onnxruntime.get_available_providers()
    for provider in wanted:
        if provider not in present:
            usable = ", ".join(present)
            raise InputError(f"inference.providers: {provider} is missing; this has {usable}")


def open_session(graph: bytes | str, inference: Inference) -> onnxruntime.InferenceSession:
    check_providers(inference.providers)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = inference.threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a second copy of every buffer
    # Spinning between frames would take the cores from the planner and the valve driver.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, inference.providers)
    session.disable_fallback()
    # A provider whose libraries fail to load is dropped with no more than a warning.
    check_providers(inference.providers, session.get_providers())
    return session
