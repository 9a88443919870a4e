"""A hook turns each of a CMS's webhooks into a sync."""
