"""Threads that keep calling while a test does something else."""

import threading
from collections import Counter

from .wait import wait_for


class Crowd:
    """Runs each named function over and over, in a thread of its own, inside a `with`.

    A function that returns False is not called again. One that raises fails the test.
    """

    def __init__(self, **functions):
        self.rounds = Counter(dict.fromkeys(functions, 0))
        self.is_over = threading.Event()
        self._errors = []
        self._threads = [
            threading.Thread(target=self._repeat, args=item, daemon=True)
            for item in functions.items()
        ]

    def _repeat(self, name, function):
        try:
            while not self.is_over.is_set() and function() is not False:
                self.rounds[name] += 1
        except Exception as error:
            error.add_note(f"in the caller named {name}")
            self._errors.append(error)

    def wait_until(self, condition, what, **options):
        wait_for(lambda: self._errors or condition(), what, **options)
        if self._errors:
            raise self._errors[0]

    def wait_rounds(self, count):
        """Until each has done `count` more."""
        goals = {name: done + count for name, done in self.rounds.items()}
        self.wait_until(
            lambda: all(self.rounds[name] >= goal for name, goal in goals.items()), f"{goals}"
        )

    def wait_finished(self):
        """Until each has returned False."""
        self.wait_until(
            lambda: not any(thread.is_alive() for thread in self._threads), "the callers to finish"
        )

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind, *_):
        self.is_over.set()
        for thread in self._threads:
            thread.join()
        if self._errors and kind is None:
            raise self._errors[0]
