"""
Keeps other tests off the CPUs while one samples contention, when pytest runs in several processes.

This is a reader-writer lock made of two file locks. Tests share the inner one, or hold it alone. A test holds the outer
one while it waits, so that those that come later cannot keep overtaking it.
"""

import fcntl
import os

INNER, OUTER = (os.open(path, os.O_RDONLY) for path in (__file__, os.path.dirname(__file__)))
is_alone = False


def take(alone):
    """A test that shares the CPUs may call this again, to have them alone."""
    global is_alone
    if is_alone:
        return
    release()
    fcntl.flock(OUTER, fcntl.LOCK_EX)
    fcntl.flock(INNER, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
    fcntl.flock(OUTER, fcntl.LOCK_UN)
    is_alone = alone


def release():
    global is_alone
    fcntl.flock(INNER, fcntl.LOCK_UN)
    is_alone = False
