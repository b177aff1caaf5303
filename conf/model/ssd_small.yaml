defaults:
  - override /dataset@_global_.dataset: coco_overfit

id: ssd_small
description: A narrow SSD on ResNet-18 at 96 px, which a CPU overfits in a minute
version: 1
task: object_detection
nets:
  lightning: suite.trainers.lightning.nets.ssd:Ssd
  keras: suite.trainers.keras.nets.ssd:ssd
architecture: {depths: [2, 2, 2], width: 64}
init: suite.trainers.initial.detection:ssd_weight
pretrained:
  repo: timm/resnet18.a1_in1k
  path: null  # a folder with that repository's model.safetensors, instead of a download
  convert: suite.data.timm_names:ssd_backbone
reference: {dataset: coco_overfit, classes: 80, train_samples: 118287, most_objects: 100}
debug:
  architecture: {depths: [1, 1, 1], width: 16}
  recipe: {image_size: 32}
  reference: {classes: 5, most_objects: 10}
milestones: [0.25, 0.5, 0.75]

recipes:
  coco_overfit:
    {image_size: 96, batch_size: 4, epochs: 150, optimizer: adamw, lr: 1.0e-3, lr_rule: sqrt, beta2: 0.99,
     warmup_share: 0.1, schedule: linear, eval_every_epochs: 10, flip: true, random_crop: false,
     colour_jitter: false}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
targets:
  coco_overfit: {value: 0.8, kind: calibrated, source: "seeds 1 to 3 reached 0.876, 0.878 and 0.937, on the training images"}
