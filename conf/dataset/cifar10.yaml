id: cifar10
description: CIFAR-10 (Krizhevsky, Nair and Hinton), in its binary or Python layout
reader: suite.data.readers.cifar:read
path: null
feed: auto
classes: 10
train_samples: 50000
eval_samples: 10000
downloads:
  - {url: "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz", md5: c58f30108f718f92721af3b95e74349a}
