"""The doctor: a deployment checks itself, and says how to mend what is wrong."""
