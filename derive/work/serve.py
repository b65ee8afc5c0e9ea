"""The worker process: it answers pickled requests on its standard input until that closes."""

import faulthandler
import gc
import os
import pickle
import traceback
from contextlib import suppress
from typing import Any

import derive.prove.driver  # noqa: F401  (so that importing it is not charged to the first claim)
from derive.model.errors import InputError, described
from derive.work.process import Stopped


def _answer(function: Any, model: Any, args: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps(function(model, *args))
    except InputError as error:
        return pickle.dumps(error)
    except BaseException as error:  # a panic in a native solver is not an Exception
        traceback.print_exc()
        return pickle.dumps(Stopped(f"failed: {described(error)}"))


def serve() -> None:
    gc.set_threshold(100_000)  # algebra makes many objects, and little garbage
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints must not pass for an answer
    model = None
    while requests.peek(1):
        folder, pickled_model, function, args, limit = pickle.load(requests)
        model = pickle.loads(pickled_model) if pickled_model else model
        with suppress(OSError):  # a machine of a cluster need not have the caller's folder
            os.chdir(folder)
        answers.write(b"!")
        answers.flush()
        if limit:
            # Should the caller be killed, this ends the work, even inside native code.
            faulthandler.dump_traceback_later(limit + 2, exit=True)
        answer = _answer(function, model, args)
        faulthandler.cancel_dump_traceback_later()
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    serve()
