"""What a deployment does once it finds itself on a restored database.

The check compares it with `old`, the database that was in use before, if that can be read. Where both have a record,
`ours` is the restored copy and `theirs` is the one in the old database, which knows what happened after the backup.

The old database may be damaged, which is why it was given up. So nothing is taken from it that could let more pushes
through, and a record that is merely missing there means nothing.
"""
