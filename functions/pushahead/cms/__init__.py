"""Keeps a push in step with a post: the sync call, and the hooks that turn a CMS's webhooks into it."""
