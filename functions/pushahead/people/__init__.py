"""Users and their devices: who they are, what they have agreed to, and how they are imported and erased."""
