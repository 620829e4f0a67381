# Metres, seconds and radians, in base_link: x forward, y left, z up, origin on the ground.
# docs/settings.md lists every setting.
/**:
  ros__parameters:
    # crop: peanut                 # no default: a model for the wrong crop sprays the crop
    cameras: [camera]
    mounts:
      camera:                      # x along the view and z to the image's top
        xyz: [0.5, 0.0, 0.5]
        rpy: [0.0, 1.5708, 0.0]    # straight down, with the image's top forward
    boom:
      x: -0.3
      nozzles: 12                  # nozzle 0 is the leftmost
      spacing: 0.04
      spray_width: 0.04            # one nozzle's footprint on the ground
      spray_length: 0.02
    valve:
      open_delay: 0.015            # from the signal to liquid on the ground
      close_delay: 0.010
      min_on: 0.010
      output: dry_run              # docs/outputs.md has the real ones
    spray:
      weed_margin: 0.01
      crop_buffer: 0.01
