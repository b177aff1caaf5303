id: fashion_mnist
description: Fashion-MNIST (Zalando; MIT), as IDX files
reader: suite.data.readers.idx:read
path: null
feed: auto
classes: 10
train_samples: 60000
eval_samples: 10000
first_labels: [9, 0, 0, 3, 0, 2, 7, 2]
# Where Debian's dataset-fashion-mnist puts the files; used instead of a download when present.
installed_at: /usr/share/datasets/fashion-mnist
downloads:
  - {url: "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz", md5: 8d4fb7e6c68d591d4c3dfef9ec88bf0d}
  - {url: "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz", md5: 25c81989df183df01b3e8a0aad5dffbe}
  - {url: "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz", md5: bef4ecab320f06d8554ea6380940ec79}
  - {url: "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz", md5: bb300cfdad3c16e7a12a480ee83cd310}
