description: Finding objects, each with a box and a mask
data: [detection]
prepare: suite.data.coco.prepare:for_masks
batches: suite.tasks.instance_segmentation:InstanceSegmentation
metric: {name: mask mAP}
extra: vision
recipe:
  image_size:  # of the shorter side
  flip:
  longest_side: {check: whole, maximum: 4096}
  smallest_anchor: {check: whole, minimum: 4, maximum: 256}
  proposals: {check: whole, minimum: 2, maximum: 10000}
  regions: {check: whole, minimum: 4, maximum: 10000}
  detections: {check: whole, maximum: 1000}
