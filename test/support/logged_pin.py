"""A gpiozero mock pin whose level can be read from outside its process, even after that dies."""

import os
import time
from pathlib import Path

from gpiozero.pins.mock import MockPin


class LoggedPin(MockPin):
    def _set_state(self, value):
        super()._set_state(value)
        with Path(os.environ["PIN_LOG"]).open("a") as log:
            print(f"{time.monotonic():.6f} {self.info.name[4:]} {int(value)}", file=log)
