"""What `create_reservation` does: check, store, edit and control reservations."""
