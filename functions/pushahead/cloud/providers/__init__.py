"""FCM and APNs: how to send to each, and what their answers mean."""
