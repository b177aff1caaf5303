"""Prices, the cost of owning and renting, and the decision that follows from them."""
