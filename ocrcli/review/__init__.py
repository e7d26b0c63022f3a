"""One HTML file that shows each scan beside its text."""

from ocrcli.review.page import review_page

__all__ = ["review_page"]
