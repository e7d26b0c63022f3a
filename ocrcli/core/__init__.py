"""The types and small functions that every other package shares. It imports none of them."""
