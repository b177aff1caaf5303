id: imagenette
description: Ten ImageNet classes (fast.ai), the 320 px edition; a 0.3 GB download
reader: suite.data.readers.folders:read
path: null
feed: auto
classes: 10
train_samples: 9469
eval_samples: 3925
downloads:
  - {url: "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-320.tgz", md5: 3df6f0d01a2c9592104656642f5e78a3}
