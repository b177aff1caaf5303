"""The cases, by subject. `acceptance.stages` gives each its name, time limit and place."""
