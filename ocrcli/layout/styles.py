"""Gives blocks the styles of their words."""

from ocrcli.layout.regions import Region


def add_styles(region: Region) -> None:
    """Record on a region's finished blocks how its words are set."""
