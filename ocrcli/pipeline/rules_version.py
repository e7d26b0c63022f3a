"""The version of the rules by which a page is read."""

# Raise it by one in any release that may read the same page differently with the same model and settings:
# a change to the text layer's reading, the layout, the markup, the checks or the joining of pages.
# Pages stored under another number are then read again, and a batch counts its results from lower ones.
RULES_VERSION = 4
