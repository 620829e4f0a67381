string DISARMED=disarmed
string HOLDING=holding
string SPRAYING=spraying

std_msgs/Header header
string state
string reason      # why the valves are closed; while spraying, anything that the operator must know
float32 speed      # m/s
float32 max_speed  # the highest that the latency, frame rate and geometry allow; NaN until known
uint32 weeds_late  # weeds first seen too late to spray
