"""Hydra's output to a validated TrialSpec. Raw Hydra configs stop here."""
