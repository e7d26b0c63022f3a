"""The `ocr` command: one module for each command or group of commands, listed in app.py.

`ocr --help` imports them all, so each imports the rest of ocrcli inside the function that needs it.
"""
