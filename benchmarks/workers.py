"""One library in a process of its own, where a crash or a hang costs only the case."""

import multiprocessing
import os
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from benchmarks.libraries import LIBRARIES, OURS, Library
from benchmarks.measure import tidy

START_SECONDS = 120

# Workers already fill the cores, so they start no pools of their own.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "SCIPY_ARRAY_API": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}

Reply = dict[str, Any]


def failure(error: Exception) -> Reply:
    message = f"{type(error).__name__}: {error}".splitlines()[0]
    return {"error": message[:200], "traceback": traceback.format_exc(limit=-6)[-2000:]}


def check_device(library: Library) -> None:
    """Makes the CUDA context, and raises if a fault has ruined it."""
    array = library.upload(np.ones(1))
    library.force(array)
    library.wait(array)
    library.download(array)


def serve(pipe: Connection, name: str, device: str, environment: dict[str, str]) -> None:
    os.environ.update(environment, TENFERRO_DEVICE=device)
    warnings.simplefilter("ignore")
    try:
        library = LIBRARIES[name](device)
        check_device(library)
    except Exception as error:
        pipe.send(failure(error) | {"fatal": True})
        return
    pipe.send({"version": library.version})
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            reply = function(library, *arguments)
        except Exception as error:
            reply = failure(error)
        try:
            if "error" in reply:
                check_device(library)
            tidy(library)
        except Exception as error:
            reply = failure(error) | reply | {"fatal": True}
        pipe.send(reply)


class Worker:
    """Starts at once, in the background; after a fatal reply it starts again when next asked."""

    def __init__(self, library: str, device: str, **environment: str) -> None:
        self.library = library
        self.arguments = (library, device, environment)
        self.start()

    def start(self) -> None:
        for variable, value in ENVIRONMENT.items():
            os.environ.setdefault(variable, value)
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, *self.arguments), daemon=True)
        self.process.start()
        theirs.close()
        self.greeting: Reply | None = None

    def ready(self) -> Reply:
        """The library's `version`, or the `error` that kept it from starting."""
        if self.greeting is None:
            self.greeting = self.receive(START_SECONDS)
        return self.greeting

    def ask(self, function: Callable[..., Reply], *arguments: Any, timeout: float) -> Reply:
        """Run ``function(library, *arguments)`` there."""
        if "error" in self.ready():
            return self.ready()
        if self.pipe.closed:
            self.start()
            return self.ask(function, *arguments, timeout=timeout)
        self.pipe.send((function, arguments))
        reply = self.receive(timeout)
        if self.library != OURS:
            reply.pop("traceback", None)
        return reply

    def receive(self, timeout: float) -> Reply:
        reply: Reply = {"error": f"stopped after {timeout:g} s", "fatal": True}
        try:
            if self.pipe.poll(timeout):
                reply = self.pipe.recv()
        except (EOFError, ConnectionError):
            reply["error"] = "the process died"
        if reply.get("fatal"):
            self.stop()
        return reply

    def stop(self) -> None:
        self.process.kill()
        self.pipe.close()


def stop_all(workers: list[Worker]) -> None:
    for worker in workers:
        worker.stop()
    for worker in workers:
        worker.process.join()
