"""Stand-ins for the search that behave as a bad solver would. Workers import them by name."""

import ctypes
import os
import time
from pathlib import Path

from derive.model.errors import InputError
from derive.prove import driver


def hang(model, claim, timeout):
    Path(f"{os.getpid()}.pid").touch()
    ctypes.PyDLL(None).sleep(60)  # native code that holds the interpreter's lock
    time.sleep(60)


def crash_on_the_first(model, claim, timeout):
    print("noise on standard output", flush=True)
    if claim.id == model.claims[0].id:
        os._exit(139)
    return driver.decide(model, claim, timeout)


def panic(model, claim, timeout):
    raise BaseException("index out of bounds")


def slow(model, claim, timeout):
    time.sleep(0.1)
    return driver.decide(model, claim, timeout)


def refuse(model, *args):
    raise InputError("this was to be skipped")
