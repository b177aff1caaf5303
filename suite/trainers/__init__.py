"""The trainers (Lightning, Keras and SLIDE) and the framework-free code that they share."""
