"""What a place that is written to must hold, by what was acknowledged and what the manual promises.

A write is a file whose name and content are one word. Times are the wall clock's, as the cluster's.
"""

import math
import time
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Span:
    start: float
    # Never, if the call was not acknowledged: it may have been carried out at any time since.
    end: float = math.inf


@contextmanager
def acknowledging(span):
    yield span
    span.end = time.time()


class Place:
    def __init__(self):
        self.writes, self.saves, self.losses = {}, [], set()

    def writing(self, word):
        """A block that raises unless the write is acknowledged."""
        self.writes[word] = Span(time.time())
        return acknowledging(self.writes[word])

    def saving(self):
        """The same for a pause or a snapshot, to which the loss of a node may take it back."""
        self.saves.append(Span(time.time()))
        return acknowledging(self.saves[-1])

    def went_with_a_node(self, write):
        def last_save(before):
            return max((save.start for save in self.saves if save.end < before), default=0)

        return any(last_save(loss) < write.end and write.start < loss for loss in self.losses)

    def owed(self, instant):
        return [
            word
            for word, write in self.writes.items()
            if write.end < instant.start and not self.went_with_a_node(write)
        ]

    def wrongs(self, found, instant):
        """`found` has each file's content, as it was at some time in the span `instant`."""
        for word in self.owed(instant):
            if word not in found:
                yield f"{word} is lost"
            elif found[word] != word:
                yield f"{word} holds {found[word]!r}"
        for word in found:
            if word not in self.writes or self.writes[word].start > instant.end:
                yield f"{word} was not written there by then"
