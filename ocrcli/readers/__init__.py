"""Readers, which give a model's reply to an image: by our engine, by transformers, or by a server."""
