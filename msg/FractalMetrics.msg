# Box-counting dimension, the R squared of its fit, and the share of the image covered.
# Dimension and fit are NaN for a class that is absent.

std_msgs/Header header  # the source image's
float32 crop_dimension
float32 crop_fit
float32 crop_cover
float32 weed_dimension
float32 weed_fit
float32 weed_cover
