defaults:
  - override /dataset@_global_.dataset: isbi2012

id: unet2d_small
description: UNet at a quarter of its width and half its depth, for a minute or two on a CPU
version: 1
task: segmentation
nets:
  lightning: suite.trainers.lightning.nets.unet:unet
  keras: suite.trainers.keras.nets.unet:unet
architecture: {width: 16, depth: 2}
init: suite.trainers.initial.vision:he_by_fan_in
reference: {dataset: isbi2012, classes: 2, train_samples: 24}
debug: {architecture: {width: 4, depth: 1}, recipe: {image_size: 32}}
milestones: [0.7, 0.8]

recipes:
  isbi2012:
    &short {image_size: 168, batch_size: 4, epochs: 48, optimizer: adam, lr: 3.0e-3, beta2: 0.99, lr_rule: sqrt,
            schedule: linear, warmup_share: 0.1, warp_px: 5, eval_every_epochs: 8}
  masks: *short

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# Calling every pixel a cell scores 0.45, and chance 0.50.
targets:
  isbi2012: {value: 0.82, kind: calibrated, source: "below the mean of seeds 1 to 3: 0.8526, 0.8409 and 0.8513"}
