"""What is looked at before a page is called good."""
