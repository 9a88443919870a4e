"""The people who use the console: how they sign in, and the page where admins manage them."""
