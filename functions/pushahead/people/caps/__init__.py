"""How many pushes of a category a device may get."""
