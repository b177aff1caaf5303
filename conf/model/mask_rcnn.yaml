defaults:
  - override /dataset@_global_.dataset: coco

id: mask_rcnn
description: Mask R-CNN on ResNet-50 with a feature pyramid, as in torchvision
version: 2
task: instance_segmentation
nets:
  lightning: suite.trainers.lightning.nets.mask_rcnn:MaskRcnnNet
  keras: suite.trainers.keras.nets.mask_rcnn:MaskRcnnNet
# torchvision has an output for each of COCO's ids, used or not.
architecture: {depths: [3, 4, 6, 3], bottlenecks: true, width: 256, least_outputs: 91}
init: suite.trainers.initial.detection:mask_rcnn_weight
pretrained:
  repo: timm/resnet50.a1_in1k
  path: null  # a folder with that repository's model.safetensors, instead of a download
  convert: suite.data.timm_names:mask_rcnn_backbone
reference: {dataset: coco, classes: 80, train_samples: 118287, most_objects: 100, params: 44401393}
debug:
  architecture: {depths: [1, 1, 1, 1], bottlenecks: false, width: 8, least_outputs: 0}
  recipe: {image_size: 64, longest_side: 96, smallest_anchor: 8, proposals: 40, regions: 16, detections: 8, batch_size: 2}
  reference: {classes: 5, most_objects: 10}
milestones: [0.1, 0.2, 0.3]

recipes:
  # The drops of MLPerf's reference runs (mlperf-logging, training 1.1.0): after 72,000 and 96,000 steps
  # of 16 images. Its 40 runs at batches of 48 to 96 met the target after 13 to 20 epochs.
  coco:
    {image_size: 800, longest_side: 1333, smallest_anchor: 32, proposals: 2000, regions: 512, detections: 100,
     batch_size: 16, micro_batch: 4, epochs: 24, lr: 0.02, weight_decay: 1.0e-4, warmup_share: 0.0028,
     schedule: step, decay_at_epochs: [9.74, 12.99], flip: true}

targets:
  coco: {value: 0.339, kind: published, source: "MLPerf Training's mask target; it also asks for a box_map of 0.377"}
