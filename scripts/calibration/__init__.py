"""Fits `suite plan`'s rates to published measurements. See docs/reference/prediction.md."""
