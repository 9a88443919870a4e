"""The web console at /console: server-rendered pages over the same verbs as the API."""
