"""Watches every commit for what Firestore would choke on: one busy document, or index entries that come in sequence."""

import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from pushahead.local.firestore.indexes import Indexes, default_indexes_file
from tests.support.faults import deciding


class Writes:
    def __init__(self):
        self.began, self.commits = time.monotonic(), []

    def busiest(self):
        """The document and the index range that took the most writes, each with its writes a second.

        A range is all of an index that shares the values before its first time. Other entries end in a hashed key.
        """
        indexes, seconds = Indexes(default_indexes_file()), time.monotonic() - self.began
        documents, ranges, latest = Counter(), Counter(), defaultdict(set)
        for write in (write for commit in self.commits for write in commit.writes):
            name = (write.update.name or write.delete).partition("/documents/")[2]
            # Removing an entry is a write to its range too.
            own = latest.pop(name, set()) if write.delete else set(_ranges(write.update, indexes))
            latest[name] = own
            documents[name] += 1
            ranges.update(own)
        return [(name, count / seconds) for counts in (documents, ranges) for name, count in counts.most_common(1)]


def _ranges(document, indexes):
    collection, fields = document.name.rpartition("/")[0], document.fields
    for index in (index for field in fields for index in indexes.starting_with(collection, field)):
        names = [name for name, _ in index.columns[:-1]]
        times = [at for at, name in enumerate(names) if name in fields and fields[name].HasField("timestamp_value")]
        if times and all(name in fields for name in names):
            before = (f"{name}={str(fields[name]).split(':', 1)[-1].strip()[:40]}" for name in names[: times[0]])
            yield " ".join([collection.rpartition("/")[2], *before, names[times[0]]])


@contextmanager
def watching_writes(product):
    writes = Writes()
    with deciding(product, lambda rpc, request: writes.commits.append(request) if rpc == "Commit" else None):
        yield writes
