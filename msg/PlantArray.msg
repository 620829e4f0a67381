std_msgs/Header header  # the source image's
Plant[] plants
