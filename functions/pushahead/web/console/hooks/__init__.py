"""Hooks, through which a CMS books pushes."""
