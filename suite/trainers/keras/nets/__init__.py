"""Networks; a model's YAML names the function that builds each."""
