"""Receives every device and decodes nothing, and prints the CPU that it took: the least that a scan can cost."""

import sys
import time

import grpc
from google.cloud.firestore_v1.services.firestore import FirestoreClient
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcTransport
from grpc.experimental import ChannelOptions

PAGE = 2_500


def main(host, project, database, count):
    options = [("grpc.enable_http_proxy", 0), (ChannelOptions.SingleThreadedUnaryStream, True)]
    client = FirestoreClient(transport=FirestoreGrpcTransport(channel=grpc.insecure_channel(host, options)))
    query = {
        "from_": [{"collection_id": "devices"}],
        "select": {"fields": [{"field_path": "body"}, {"field_path": "v"}]},
        "order_by": [{"field": {"field_path": "__name__"}, "direction": "ASCENDING"}],
        "limit": PAGE,
    }
    began = time.process_time()
    for _ in range(0, int(count), PAGE):
        request = {"parent": f"projects/{project}/databases/{database}/documents", "structured_query": query}
        *_, last = client.run_query(request)
        query["start_at"] = {"values": [{"reference_value": last.document.name}], "before": False}
    print(time.process_time() - began)


main(*sys.argv[1:])
