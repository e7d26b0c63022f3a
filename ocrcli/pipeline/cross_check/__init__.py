"""Checks a VLM's reading of a scan against the line reader's, word by word. Start in `page.py`.

*Printed* text is what the line reader read, and *written* text is what the VLM wrote.
"""
