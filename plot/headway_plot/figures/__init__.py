"""What to draw: from points to the description of each figure."""
