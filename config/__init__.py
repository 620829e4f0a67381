"""Installed as weed_perception.config, so that the nodes find their Fast DDS profile."""
