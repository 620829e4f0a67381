# One connected patch of crop or weed.

string label    # "crop" or "weed"
float32 score   # mean confidence, 0 to 1
float32[4] box  # x0, y0, x1, y1 in the source image's pixels
