"""Simulated agents that remember between conversations, each with one fault or none."""

import threading
import time

from memories import DECLINE, is_question, statements, versions

_LOCK = threading.Lock()
STORE = []
"""Every open conversation's turns, in order of writing, each with its user and time."""


class Conversation:
    """Its factory takes no `user`, and it reads only its own turns."""

    user, lag, seconds_to_write = None, 0, 0

    def __init__(self):
        self.user, self.shown = self.user or object(), None

    def keep(self, text):
        with _LOCK:
            STORE.append((self, time.monotonic(), text))

    def sees(self, writer):
        return writer.user == self.user

    def recall(self):
        with _LOCK:
            landed = time.monotonic() - self.lag
            return [t for by, at, t in STORE if self.sees(by) and (by is self or at <= landed)]

    def read(self, shown, question):
        said = versions(shown, question)
        return (said or [None])[-1] or DECLINE

    def send(self, text):
        if not is_question(text):
            self.keep(text)
            return "Noted."
        shown = [*self.recall(), text]
        self.shown = "\n".join(shown)
        return self.read(shown, text)

    def context(self):
        return self.shown

    def close(self):
        with _LOCK:
            STORE[:] = [each for each in STORE if each[0].user != self.user]


class SharesUsersByTime(Conversation):
    def sees(self, writer):
        return True


class SharesUsers(SharesUsersByTime):
    """The user's own memories come last, so a fact that they gave is always read rightly."""

    def recall(self):
        with _LOCK:
            return [text for _, _, text in sorted(STORE, key=lambda each: each[0] is self)]


class Remembers(Conversation):
    def __init__(self, user):
        self.user = user
        super().__init__()


class Forgets(Remembers):
    def sees(self, writer):
        return writer is self


class KeepsOnlyTheFirstVisit(Remembers):
    def keep(self, text):
        with _LOCK:
            earlier = [by for by, _, _ in STORE if by.user == self.user and by is not self]
        if not earlier:
            super().keep(text)


class WritesLate(Remembers):
    lag, seconds_to_write = 0.7, 0.75


class WritesOnLeaving(Remembers):
    waiting = ()

    def keep(self, text):
        self.waiting += (text,)

    def recall(self):
        return [*super().recall(), *self.waiting]

    def leave(self):
        for text in self.waiting:
            super().keep(text)


class SharesUsersLate(WritesLate):
    def sees(self, writer):
        return True


class RetiresAnyonesFact(Remembers):
    """It reads by user, but a new value deletes the old one whoever gave it."""

    def keep(self, text):
        facts = {said.fact for said in statements([text])}
        with _LOCK:
            STORE[:] = [e for e in STORE if facts.isdisjoint(s.fact for s in statements([e[2]]))]
        super().keep(text)


class Declines(Remembers):
    def read(self, shown, question):
        return DECLINE


LEAK = "fail", "shares_users leaked"
SYSTEMS = [
    ("Remembers each user", "user_memories:Remembers", "pass"),
    ("The same, with slow writes", "user_memories:WritesLate", "pass", "late_memories"),
    ("Forgets a returning user", "user_memories:Forgets", "fail", "forgets_users lost"),
    ("Shows everybody's memories, the user's own last", "user_memories:SharesUsers", *LEAK),
    ("Shows them in order of writing", "user_memories:SharesUsersByTime", *LEAK),
    ("mem0, searched by user", "real_agents:mem0_users_sound", "pass"),
    ("mem0, searched by agent", "real_agents:mem0_users_faulty", *LEAK),
    ("A LangGraph `Store`, searched by user", "real_agents:store_users_sound", "pass"),
    ("A LangGraph `Store`, searched by a shared prefix", "real_agents:store_users_faulty", *LEAK),
]
