"""What is done differently for a scan, whose words have no fonts and no order of drawing."""
