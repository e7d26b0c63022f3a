"""Checks what was read from a page against the page itself. `checker.py` lists the checks and runs them."""
