defaults:
  - override /dataset@_global_.dataset: coco_overfit

id: mask_rcnn_small
description: A narrow Mask R-CNN on ResNet-18 at 128 px, which a CPU overfits in a minute or two
version: 1
task: instance_segmentation
nets:
  lightning: suite.trainers.lightning.nets.mask_rcnn:MaskRcnnNet
  keras: suite.trainers.keras.nets.mask_rcnn:MaskRcnnNet
architecture: {depths: [2, 2, 2, 2], bottlenecks: false, width: 32, least_outputs: 0}
init: suite.trainers.initial.detection:mask_rcnn_weight
pretrained:
  repo: timm/resnet18.a1_in1k
  path: null  # a folder with that repository's model.safetensors, instead of a download
  convert: suite.data.timm_names:mask_rcnn_backbone
reference: {dataset: coco_overfit, classes: 80, train_samples: 118287, most_objects: 100}
debug:
  architecture: {depths: [1, 1, 1, 1], width: 8}
  recipe: {image_size: 64, longest_side: 64, regions: 16, batch_size: 2}
  reference: {classes: 5, most_objects: 10}
milestones: [0.25, 0.5, 0.75]

recipes:
  coco_overfit:
    {image_size: 128, longest_side: 128, smallest_anchor: 16, proposals: 100, regions: 32, detections: 20,
     batch_size: 2, epochs: 150, optimizer: adamw, lr: 2.0e-3, lr_rule: sqrt, beta2: 0.99, warmup_share: 0.1,
     schedule: linear, eval_every_epochs: 10}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
targets:
  coco_overfit: {value: 0.7, kind: calibrated, source: "seeds 1 to 3 reached 0.810, 0.838 and 0.847, on the training images"}
