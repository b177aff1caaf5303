id: keras
description: Keras 3 on TensorFlow
trainer: suite.trainers.keras.trainer:KerasTrainer
python: ${oc.env:SUITE_KERAS_PYTHON,null}
