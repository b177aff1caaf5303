"""Per task: the update step and the evaluation step."""
