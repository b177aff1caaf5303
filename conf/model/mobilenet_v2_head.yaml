defaults:
  - override /dataset@_global_.dataset: cifar10

id: mobilenet_v2_head
description: A new classifier on a frozen, pretrained MobileNetV2
version: 1
task: image_classification
nets:
  lightning: suite.trainers.lightning.nets.mobilenet:mobilenet_v2_head
  keras: suite.trainers.keras.nets.mobilenet:mobilenet_v2_head
pretrained:
  repo: timm/mobilenetv2_100.ra_in1k
  path: null  # a folder with that repository's model.safetensors, instead of a download
  convert: suite.data.timm_names:mobilenet_v2_backbone
reference: {dataset: cifar10, classes: 10, train_samples: 50000}
debug: {recipe: {image_size: 48, batch_size: 8}}
milestones: [0.5, 0.6, 0.7, 0.8, 0.9]

recipes:
  cifar10:
    &head {image_size: 96, batch_size: 64, epochs: 5, optimizer: adamw, lr: 2.0e-3, lr_rule: sqrt,
           eval_every_epochs: 0.5}
  imagenette: {<<: *head, image_size: 224, crop: resized, crop_min_area: 0.35, flip: true, eval_crop: 0.875}

# One run on a CIFAR-10 subset of 5,000 images reached 0.745, which is too little to calibrate a target.
targets:
  cifar10: {value: 0.70, kind: provisional}
  imagenette: {value: 0.95, kind: provisional}
  digits: {value: 0.90, kind: provisional}
