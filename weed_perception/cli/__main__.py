"""`python -m weed_perception.cli`, for a colcon workspace, which has no `weed-perception`."""

from weed_perception.cli.main import main

main()
