# The whole schedule. It replaces the one before, and a valve is closed outside its pulses.

std_msgs/Header header                # stamped when planned
builtin_interfaces/Time valid_until   # every valve closes then, whatever the pulses say
builtin_interfaces/Time newest_frame  # the stamp of the last image that the planner had received
Pulse[] pulses
