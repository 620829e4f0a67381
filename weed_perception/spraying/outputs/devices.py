"""Opens the output that the description names, and imports no other's library."""

from weed_perception.settings import Valve
from weed_perception.spraying.outputs.output import Output

NEED_A_SUPERVISOR = "gpio", "agopengps"  # their far ends close late or never


def open_device(valve: Valve, nozzles: int) -> Output:
    match valve.output:
        case "gpio":
            from weed_perception.spraying.outputs.gpio import GpioOutput

            return GpioOutput(valve.gpio)
        case "serial":
            from weed_perception.spraying.outputs.serial_board import SerialOutput

            return SerialOutput(valve.serial, nozzles)
        case "can":
            from weed_perception.spraying.outputs.can_bus import CanOutput

            return CanOutput(valve.can, nozzles)
        case "agopengps":
            from weed_perception.spraying.outputs.agopengps import AgOpenGpsOutput

            return AgOpenGpsOutput(valve.agopengps, nozzles)
        case "dry_run":
            return Output()


def watchdog_objection(valve: Valve) -> str:
    if valve.output != "gpio" or valve.supervisor or valve.gpio.heartbeat_pin:
        return ""
    remedy = "set valve.supervisor, or wire a watchdog relay to valve.gpio.heartbeat_pin"
    return f"there is no watchdog, and pins stay as they are when the driver dies; {remedy}"


def cause_of(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
