description: Finding objects, each with a box
data: [detection]
prepare: suite.data.coco.prepare:for_boxes
batches: suite.tasks.object_detection:ObjectDetection
metric: {name: box mAP}
extra: vision
recipe:
  image_size:
  flip:
  random_crop: {check: flag}
  colour_jitter: {check: flag}
