"""Installed as weed_perception.definitions, so that bags can be read without ROS."""
