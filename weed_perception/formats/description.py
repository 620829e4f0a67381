"""The robot description's file."""

from pathlib import Path
from typing import Any

from weed_perception.errors import InputError
from weed_perception.settings import Settings, flattened, from_parameters, name_or_file


def read_yaml(path: Path) -> Any:
    from ruamel.yaml import YAML  # most nodes read no file, and each megabyte counts five times
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe").load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def load_settings(path: Path | None) -> Settings:
    """Read a ROS 2 parameter file, in which paths are relative to the file. None gives defaults."""
    if path is None:
        return Settings()
    document = read_yaml(path)
    match document:
        case {"/**": {"ros__parameters": dict(tree), **beside}, **others} if not beside | others:
            pairs = list(flattened(tree))
        case _:
            raise InputError(f"{path}: every setting must stand under '/**:', 'ros__parameters:'")
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in values:
            raise InputError(f"{path}: {name}: is set twice")
        names_file = f"{name}.".startswith(
            ("model.", "intrinsics.", "as_applied.folder.", "advice.products.")
        )
        is_path = names_file and isinstance(value, str) and value
        values[name] = path.absolute().parent / Path(value).expanduser() if is_path else value
        if name in ("detector", "species") and isinstance(value, str):
            values[name] = value and name_or_file(value, path.parent)
    return from_parameters(values | {"model": values.get("model") or None}, path)
