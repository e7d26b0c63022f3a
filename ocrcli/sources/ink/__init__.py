"""What a page's pixels say without a model: where its writing is, how much there is, and which way is up."""
