id: cifar100
description: CIFAR-100 (Krizhevsky, Nair and Hinton), in its binary or Python layout
reader: suite.data.readers.cifar:read
path: null
feed: auto
classes: 100
train_samples: 50000
eval_samples: 10000
downloads:
  - {url: "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz", md5: eb9058c3a382ffc7106e4002c42a8d85}
