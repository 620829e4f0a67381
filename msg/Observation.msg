# One frame's mask together with whether it can be trusted: the planner's input.

std_msgs/Header header        # the source image's
sensor_msgs/Image mask        # mono8: 0 soil, 1 crop, 2 weed; empty if the frame was unreadable
sensor_msgs/Image confidence  # mono8: the probability of that class, times 255
uint32 source_width
uint32 source_height
string hold_reason            # why this view's ground must not be sprayed; empty if it may be
string crop                   # the crop that the model protects
float64 crop_risk             # the share of crop that the model calls weed; NaN if unmeasured
uint32 fingerprint            # equal for equal pictures, which shows a frozen camera; 0 if unknown
