"""Events say what happened, and triggers turn them into pushes."""
