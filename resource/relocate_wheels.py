"""Point the ROS wheels' CMake files at this Python's headers, in place of their builder's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

includes = f'INTERFACE_INCLUDE_DIRECTORIES "{sysconfig.get_path("include")};{np.get_include()}"'
for path in Path(sys.prefix).glob("share/*/cmake/*__rosidl_generator_pyExport.cmake"):
    path.write_text(re.sub('INTERFACE_INCLUDE_DIRECTORIES ".*"', includes, path.read_text()))
