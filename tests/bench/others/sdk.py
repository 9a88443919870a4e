"""Sends with firebase-admin and prints the CPU that it took: python -m tests.bench.others.sdk URL CA_FILE COUNT"""

import sys
import time
import warnings

import firebase_admin
from firebase_admin import credentials, messaging
from google.auth.credentials import AnonymousCredentials

from tests.bench.rig import MESSAGE
from tests.support.product import tokens


class Anonymous(credentials.Base):
    def get_credential(self):
        return AnonymousCredentials()


def main(url, ca_file, count):
    warnings.simplefilter("ignore", DeprecationWarning)
    # The SDK has no setting for its endpoint, and gives only the real one its pool of 100 connections.
    messaging._MessagingService.FCM_URL = url + "/v1/projects/{0}/messages:send"
    app = firebase_admin.initialize_app(Anonymous(), {"projectId": "bench"})
    session = messaging._get_messaging_service(app)._client.session
    session.trust_env, session.verify = False, ca_file
    session.mount(url, session.get_adapter("https://fcm.googleapis.com/"))

    everyone, notification = tokens(int(count)), messaging.Notification(**MESSAGE["notification"])
    began = time.process_time()
    for first in range(0, len(everyone), 500):
        message = messaging.MulticastMessage(
            tokens=everyone[first : first + 500], notification=notification, data=MESSAGE["data"]
        )
        assert not messaging.send_each_for_multicast(message).failure_count
    print(time.process_time() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
