"""A page's regions, in reading order, and the crops that a model reads for them."""
