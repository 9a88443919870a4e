"""What a deployment does once it finds itself on a restored database.

The check compares it with `old`, the database that was in use before, if that can be read. Where both have a record,
`ours` is the restored copy and `theirs` is the one in the old database, which knows what happened after the backup.
"""
