# The plants that were identified in one frame. Each plant is sent once.

std_msgs/Header header  # the source image's
IdentifiedPlant[] plants
