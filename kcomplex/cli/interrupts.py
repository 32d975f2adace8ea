"""Ctrl-C that works wherever the command is."""

import os
import signal
import socket
import sys
import threading
import time

_GRACE_SECONDS = 0.5
_STATUS = 128 + signal.SIGINT
_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.


def enforce_interrupts() -> None:
    """End the process if Ctrl-C has not done so after a moment.

    Python sees the signal only between bytecodes, and the compiler, a library's strongest level or
    a read from a pipe can each keep it away for many seconds.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def watch() -> None:
        while reader.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(_GRACE_SECONDS)
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
        os._exit(_STATUS)

    threading.Thread(target=watch, daemon=True).start()
