id: mnist
description: MNIST (LeCun, Cortes and Burges), as IDX files
reader: suite.data.readers.idx:read
path: null
feed: auto
classes: 10
train_samples: 60000
eval_samples: 10000
# MNIST and Fashion-MNIST have the same file names and sizes; their first labels tell them apart.
first_labels: [5, 0, 4, 1, 9, 2, 1, 3]
downloads:
  - {url: "https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz", md5: f68b3c2dcbeaaa9fbdd348bbdeb94873}
  - {url: "https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz", md5: d53e105ee54ea40749a09fcbcd1e9432}
  - {url: "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz", md5: 9fb629c4189551a2d022fa330f9573f3}
  - {url: "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz", md5: ec29112dd5afa0611ce80d1b7f02629c}
