defaults:
  - override /dataset@_global_.dataset: cifar10

id: resnet9_small
description: ResNet-9 at a quarter of its width and half its image size, for a few minutes on a CPU
version: 1
task: image_classification
nets:
  lightning: suite.trainers.lightning.nets.resnet9:resnet9
  keras: suite.trainers.keras.nets.resnet9:resnet9
architecture: {width: 16}
init: suite.trainers.initial.vision:pytorch_default
reference: {dataset: cifar10, classes: 10, train_samples: 50000}
debug: {architecture: {width: 4}, recipe: {batch_size: 8}}
milestones: [0.5, 0.6, 0.7]

recipes:
  cifar10:
    &short {image_size: 16, batch_size: 128, epochs: 4, lr: 0.2, nesterov: true, weight_decay: 5.0e-4,
            decay_norm_and_bias: true, schedule: linear, warmup_share: 0.2, crop: shift, shift_px: 1, flip: true,
            cutout_px: 2, eval_every_epochs: 0.5}
  cifar10_jpeg: *short
  fashion_mnist: {<<: *short, epochs: 3}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
targets:
  cifar10_jpeg: {value: 0.71, kind: calibrated, source: "below the mean of seeds 1 to 3: 0.7312, 0.7301 and 0.7256"}
  cifar10: {value: 0.71, kind: provisional, source: "calibrated on JPEG copies of these images"}
  fashion_mnist: {value: 0.88, kind: provisional}
