defaults:
  - override /dataset@_global_.dataset: imagenette

id: resnet50
description: ResNet-50 v1.5, as in torchvision and MLPerf
version: 2
task: image_classification
nets:
  lightning: suite.trainers.lightning.nets.resnet:resnet50
  keras: suite.trainers.keras.nets.resnet:resnet50
reference: {dataset: imagenet, classes: 1000, train_samples: 1281167, params: 25557032}
debug: {recipe: {image_size: 48, batch_size: 8}}
milestones: [0.5, 0.6, 0.7, 0.8, 0.9]

recipes:
  # torchvision's classification reference. Its 90 epochs end only 0.23 points above the target, so a
  # run that has not passed by then gets 10 more, after a third drop in the rate.
  imagenet:
    {image_size: 224, batch_size: 256, epochs: 100, lr: 0.1, weight_decay: 1.0e-4, decay_norm_and_bias: true,
     schedule: step, decay_every_epochs: 30, crop: resized, flip: true, eval_crop: 0.875}
  # The settings of fastai's examples/train_imagenette.py (commit 01aae74), whose rate of 1e-3 per 256
  # images is halved with the batch. That script trains a tweaked ResNet for 5 epochs; the plain
  # network gets 40, at a constant momentum.
  imagenette:
    {image_size: 224, batch_size: 128, epochs: 40, optimizer: adamw, lr: 5.0e-4, beta2: 0.99, eps: 1.0e-6,
     weight_decay: 0.01, warmup_share: 0.3, warmup_start: 0.1, label_smoothing: 0.1,
     zero_init: layer*.bn3.weight, crop: resized, crop_min_area: 0.35, flip: true, eval_crop: 0.875}
  digits:
    &small {image_size: 32, batch_size: 128, epochs: 12, lr: 0.05, nesterov: true, weight_decay: 5.0e-4,
            schedule: linear, warmup_share: 0.2, label_smoothing: 0.1, zero_init: layer*.bn3.weight}
  mnist: {<<: *small, epochs: 4, eval_every_epochs: 0.5}
  fashion_mnist: {<<: *small, epochs: 4, eval_every_epochs: 0.5}
  cifar10: &cifar {<<: *small, epochs: 30, lr: 0.1, crop: shift, shift_px: 4, flip: true}
  cifar10_jpeg: *cifar
  cifar100: *cifar

# Changes to the data set's recipe for optimizer=NAME; the recipe's own optimizer needs no entry.
optimizers:
  lars:  # Habana's, for one card. For several it sets a rate of 9.5; the square root gives 7.1 for 8.
    {batch_size: 256, epochs: 40, lr: 2.5, lr_rule: sqrt, nesterov: false, weight_decay: 1.0e-4,
     decay_norm_and_bias: false, schedule: polynomial, warmup_share: 0.075, warmup_start: 0, label_smoothing: 0.1}
  sgd:  # for Imagenette, whose own is AdamW
    {lr: 0.05, nesterov: true, weight_decay: 5.0e-4}

targets:
  imagenet: {value: 0.759, kind: published, source: "MLPerf Training rules"}
  imagenette: {value: 0.80, kind: provisional}
  digits: {value: 0.97, kind: provisional}
  mnist: {value: 0.99, kind: provisional}
  fashion_mnist: {value: 0.90, kind: provisional}
  cifar10: {value: 0.82, kind: provisional}
  cifar100: {value: 0.50, kind: provisional}
