defaults:
  - override /dataset@_global_.dataset: coco

id: ssd_resnet34
description: SSD on ResNet-34 at 300 px, as in MLPerf Training up to 1.1
version: 2
task: object_detection
nets:
  lightning: suite.trainers.lightning.nets.ssd:Ssd
  keras: suite.trainers.keras.nets.ssd:ssd
architecture: {depths: [3, 4, 6], width: 256}
init: suite.trainers.initial.detection:ssd_weight
pretrained:
  repo: timm/resnet34.tv_in1k  # torchvision's weights, which MLPerf's reference starts from
  path: null  # a folder with that repository's model.safetensors, instead of a download
  convert: suite.data.timm_names:ssd_backbone
# No count is published for 300 px; this one is added up from the reference's layers.
reference: {dataset: coco, classes: 80, train_samples: 118287, most_objects: 100, params: 19972534}
debug:
  architecture: {depths: [1, 1, 1], width: 16}
  recipe: {image_size: 40, batch_size: 4}
  reference: {classes: 5, most_objects: 10}
milestones: [0.05, 0.1, 0.15, 0.2]

recipes:
  # Habana's, which ends just short of the target at epoch 50, with 15 more epochs after the second
  # drop. None of MLPerf's reference runs passed before epoch 50.
  coco:
    {image_size: 300, batch_size: 128, epochs: 65, lr: 0.012, weight_decay: 5.0e-4, warmup_share: 0.077,
     schedule: step, decay_at_epochs: [40, 50], eval_every_epochs: 5, flip: true, random_crop: true,
     colour_jitter: true}

targets:
  coco: {value: 0.23, kind: published, source: "MLPerf Training's target for SSD"}
