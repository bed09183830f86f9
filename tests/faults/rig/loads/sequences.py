"""Ranges of a sequence, which a retry must not reserve twice."""

import itertools

from rig.load import Load


class Sequences(Load):
    def prepare(self, client):
        assert client.next("invoice", create=True) == range(1, 2)

    def step(self, client, chance):
        count = chance.randint(1, 9)
        self.call("next", count, lambda: client.next("invoice", count))
        self.call("counter", None, lambda: client.counters("invoice")[0].last_id)

    def check(self, client, moment):
        shown = [call.answer[-1] for call in self.answered("next", moment)]
        shown += [call.answer for call in self.answered("counter", moment)]
        number = client.next("invoice")[0]
        assert number > max(shown, default=1), "a number was issued again"
        assert number <= 2 + sum(call.asked for call in self.sent("next")), "numbers were burnt"

    def check_history(self):
        calls = sorted(self.answered("next"), key=lambda call: call.answer.start)
        all_answered = len(calls) == len(self.sent("next"))
        for earlier, later in itertools.pairwise(calls):
            assert earlier.answer.stop <= later.answer.start, "two ranges overlap"
            assert earlier.answer.stop == later.answer.start or not all_answered, "a retry burnt"
            assert earlier.began <= later.ended, "ranges are out of order"
