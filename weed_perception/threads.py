"""Thread pools that spin while idle would take the cores from the work."""

import os


def calm_thread_pools() -> None:
    """Call this before NumPy, OpenCV or torch is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # With the default, training beside any busy program is ten times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
