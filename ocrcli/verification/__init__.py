"""Whether a model reads correctly on this machine."""
