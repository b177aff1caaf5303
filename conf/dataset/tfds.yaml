id: tfds
description: Any TensorFlow Datasets image-classification set, by dataset.name
reader: suite.data.readers.tfds:read
name: null
path: null  # a TFDS data directory, or one prepared version's folder
feed: auto
train_split: train
eval_split: null  # validation if the set has one, else test
