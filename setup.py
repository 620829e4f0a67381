"""What pyproject.toml cannot say briefly: config/ and msg/ travel inside the Python package."""

from setuptools import find_namespace_packages, setup

SHARED = {"weed_perception.config": "config", "weed_perception.definitions": "msg"}

setup(
    packages=[*find_namespace_packages(include=["weed_perception*"], exclude=["*__*"]), *SHARED],
    package_dir={"weed_perception": "weed_perception", **SHARED},
    package_data={"": ["*.onnx", "*.msg", "*.xml", "*.yaml", "*.rviz", "*.html", "*.txt", "*.csv"]},
)
