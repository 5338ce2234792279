"""Running the client as a program."""

import gc
import os
import sys
import threading
import time
from typing import NoReturn

from kechat_tui.app import ChatApp
from kechat_tui.stray_output import native_stderr_to

_SECONDS_TO_WIND_DOWN = 0.3


def launch(app: ChatApp) -> NoReturn:
    """Run it, then end the process without waiting for a download or a model."""
    # A key needs the interpreter's lock many times, and a loading thread keeps it for this long.
    sys.setswitchinterval(0.0005)
    # With torch loaded, a full collection stops the screen for a quarter of a second.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    with native_stderr_to(app.progress):
        app.run()
    gc.freeze()  # or Python makes several more as it ends
    status = app.return_code or 0
    deadline = time.monotonic() + _SECONDS_TO_WIND_DOWN
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive():
                os._exit(status)  # Python would wait for it. Every turn is already saved.
    sys.exit(status)
