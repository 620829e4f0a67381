# What the driver really switched. Sent at every edge, and once a second otherwise.

std_msgs/Header header  # stamped when the output was written
bool[] open             # one a nozzle
float32 lateness        # seconds after the scheduled edge; 0 if this state has none
string reason           # why the driver is following no schedule; empty while it follows one
