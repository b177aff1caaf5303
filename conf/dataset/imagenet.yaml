id: imagenet
description: ImageNet 2012 (Russakovsky et al.) in class folders; needs dataset.path
reader: suite.data.readers.folders:read
path: null
feed: auto
classes: 1000
train_samples: 1281167
eval_samples: 50000
obtain: Register at image-net.org, and arrange the images as train/CLASS/FILE and val/CLASS/FILE.
