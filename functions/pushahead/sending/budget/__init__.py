"""The project's budget of messages a second, which workers share by holding rate leases.

A worker acquires one of `max_workers` leases, renews it every second, and releases it when it stops. There is no
coordinator: each worker writes only its own lease, reads all of them, and applies the same rules as the others.

`leases` has the records and `lease_client` the calls to storage. The rules are pure: `admission` says who holds a
lease, `rates` how high the budget is and how it is divided, and `renewal` what one worker may use of it.
"""
