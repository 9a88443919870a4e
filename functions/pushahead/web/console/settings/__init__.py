"""The project-wide stop, the settings, the traffic plan, and the health of sweep and repair."""

from pushahead.web.console.settings import views
from pushahead.web.console.settings.live_parts import health

__all__ = ["health", "views"]
