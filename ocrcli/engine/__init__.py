"""Greedy decoding of many sequences at once. Nothing here knows of documents."""
