"""Other people's published results, read into Results. A parser per publisher."""
