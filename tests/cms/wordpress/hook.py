"""Pushahead's side of the story."""

import json
import threading
from io import BytesIO

from werkzeug import Response

from tests.support.product import until

SECRET = 'a "secret" with \\ & <é>, long enough'
MESSAGE = {"notification": {"title": "{{ title }}", "body": "{{ summary }}"}, "data": {"link": "{{ url }}"}}


class Hook:
    """It stands before the local cloud, so that it sees the plugin's calls and can refuse or hold them."""

    def __init__(self, product, site):
        self.product, self.site, self.url = product, site, f"{product.url}/v1/app/hooks/news"
        self.calls, self.is_down, self.answering = [], False, threading.Event()
        self.answering.set()
        self._app, product.local.app.wsgi_app = product.local.app.wsgi_app, self._serve
        self.define()

    def define(self, **fields):
        booking = {"to": {"topic": "news"}, "message": MESSAGE}
        self.product.ok("PUT", "/v1/hooks/news", {"cms": "wordpress", "secret": SECRET, "booking": booking} | fields)

    def wait(self):
        """Until the plugin has nothing left to say. WP-Cron is off, so it gets no help from that."""
        until(lambda: not self.site.sql("SELECT 1 FROM wp_pushahead_posts WHERE due_at > 0"), 20)

    def messages(self, after=120):
        """All that FCM has accepted once these seconds have passed."""
        self.wait()
        self.product.advance(after)
        return [item["message"] for item in self.product.fcm.inbox()]

    def titles(self, after=120):
        return [message["notification"]["title"] for message in self.messages(after)]

    def _serve(self, environ, start_response):
        if not environ["PATH_INFO"].startswith("/v1/app/hooks/"):
            return self._app(environ, start_response)
        body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        is_refused = self.is_down
        self.calls.append(json.loads(body))
        self.answering.wait()
        app = Response(status=503) if is_refused else self._app
        return app(environ | {"wsgi.input": BytesIO(body)}, start_response)
