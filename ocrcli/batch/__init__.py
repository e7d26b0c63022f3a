"""Converting many files: finding them, storing their pages, sharing out the work, and reporting."""
