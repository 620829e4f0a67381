"""`make bench`, or `make bench ONLY="frame planner"`. Prints the tables that the docs quote."""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

from weed_perception.threads import calm_thread_pools

calm_thread_pools()

SECTIONS = (
    "frame",
    "startup",
    "detector",
    "species",
    "planner",
    "live",
    "replay",
    "geometry",
    "field",
    "campaign",
    "wide",
    "machine",
    "calibration",
)
# These run only when named: gazebo needs `make gazebo`, and the others take long.
ON_REQUEST = (
    "gazebo",
    "soak",
    "models",
    "adaptation",
    "networks",
    "detector_training",
    "species_training",
)


def main() -> None:
    from common import DATA, OUT

    OUT.mkdir(parents=True, exist_ok=True)
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {names[0] if names else platform.machine()}")
    print(
        "on peanut photographs"
        if DATA
        else "on drawn fields; set WEED_PERCEPTION_DATA for photographs"
    )
    if not sys.argv[1:]:
        print(f"not run unless named: {', '.join(ON_REQUEST)}")
    elif not DATA and set(sys.argv[1:]) & set(ON_REQUEST[2:]):
        sys.exit("these sections need WEED_PERCEPTION_DATA")
    missed = []
    for section in sys.argv[1:] or SECTIONS:
        module = importlib.import_module(section)
        print(
            f"\n| {module.__doc__.splitlines()[0].rstrip('.')} | Measured | Target |\n|---|---|---|"
        )
        for row in module.measure():
            print(
                f"| {row.name} | {row.figure} | {row.target}{'' if row.met else ' **missed**'} |",
                flush=True,
            )
            missed += [] if row.met else [row.name]
    print("\nMissed: " + ("; ".join(missed) or "nothing"))


if __name__ == "__main__":
    main()
