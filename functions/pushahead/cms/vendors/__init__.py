"""One small pure module for each CMS."""
