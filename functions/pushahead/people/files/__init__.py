"""What the columns of a file mean: one reader for audiences, devices and users."""
