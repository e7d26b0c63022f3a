"""Reads one page, from its text layer or with a model. `page.py` has the steps in order."""
