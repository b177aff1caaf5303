description: Giving each pixel a class
data: [masks]
prepare: suite.data.prepare_masks:prepare
batches: suite.tasks.segmentation:Segmentation
metric: {name: mean Dice}
architecture:
  depth: the number of poolings in the UNet
recipe:
  image_size:
  warp_px: {check: number, maximum: 100}  # the standard deviation of the elastic deformation
