uint32 id            # counts up from the node's start
Plant plant          # as detected in this frame
float64[2] place     # x and y in the odometry frame
string species       # "unknown" if it is unlike every species that the model knows
float32 probability  # calibrated; 0 for "unknown"
