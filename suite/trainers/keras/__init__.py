"""Training on Keras with the TensorFlow backend."""
