"""Make signals act on the server as they would without a proxy in front of it."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import Popen
from typing import NoReturn

_NAMES = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")
_PR_SET_PDEATHSIG = 1


def die_with_us() -> Callable[[], None] | None:
    """A `preexec_fn` that passes on the one signal we cannot catch. Only Linux can; elsewhere the server sees EOF."""
    if sys.platform != "linux":
        return None
    import ctypes

    prctl, proxy = ctypes.CDLL(None).prctl, os.getpid()

    def ask() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != proxy:
            os._exit(1)

    return ask


class Forwarder:
    """Passes on the signals that are sent to this process alone.

    The server stays in our process group, so it gets a signal to the group directly, and a second Ctrl-C makes many
    servers skip their clean-up. Nothing in a signal says whether it went to the group. So a witness, an idle process
    in the same group, is asked whether it got one too. Make the Forwarder before any thread: it forks.
    """

    def __init__(self, server: Popen[bytes], server_pipes: tuple[int, int]) -> None:
        self.asked_to_stop = False
        self._server = server
        if sys.platform == "win32":
            # The console sends Ctrl-C to the server as well.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            return
        self._signals = [getattr(signal, name) for name in _NAMES]
        questions, self._ask = os.pipe()
        self._answers, answer = os.pipe()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)
        self._witness = os.fork()
        if not self._witness:
            _witness(questions, answer, (0, 1, 2, self._ask, *server_pipes))
        os.close(questions)
        os.close(answer)
        for number in self._signals:
            signal.signal(number, self._forward)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def close(self) -> None:
        """With the server gone, a signal is ours again."""
        if sys.platform != "win32":
            for number in self._signals:
                signal.signal(number, signal.SIG_DFL)
            os.close(self._ask)
            with suppress(ChildProcessError):
                os.waitpid(self._witness, 0)

    def _forward(self, number: int, frame: object) -> None:
        self.asked_to_stop |= number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
        # The answer names its signal, so handlers that interrupt each other may read each other's.
        with suppress(OSError, IndexError):
            os.write(self._ask, bytes([number]))
            number = os.read(self._answers, 1)[0]
        if number:
            self._server.send_signal(number)


def _witness(questions: int, answer: int, unused: tuple[int, ...]) -> NoReturn:
    """With signals blocked, answer 0 for each that is pending here too, and else its number. End with the proxy."""
    try:
        for fd in unused:
            os.close(fd)
        while question := os.read(questions, 1):
            if shared := question[0] in signal.sigpending():
                signal.sigwait(question)
            os.write(answer, b"\0" if shared else question)
    finally:
        os._exit(0)


def exit_like(status: int) -> NoReturn:
    """End as the server did: with its status, or by its signal. A thread is still reading stdin, so skip clean-up."""
    if status < 0 and sys.platform != "win32":
        import resource

        # A core file of ours would replace the server's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
        status = 128 - status
    os._exit(status)
