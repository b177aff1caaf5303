id: digits
description: 1,797 handwritten digits at 8 px, bundled with scikit-learn (Alpaydin and Kaynak; CC BY 4.0)
reader: suite.data.readers.digits:read
path: null
feed: auto
classes: 10
train_samples: 1437
eval_samples: 360
