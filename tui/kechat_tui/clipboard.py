"""The desktop's clipboard, for terminals that ignore Textual's request to copy (OSC 52)."""

import os
import shutil
import subprocess
from contextlib import suppress

# Each program, after the variable that shows that its desktop is there.
_PROGRAMS = [
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("TERM_PROGRAM", ["pbcopy"]),
]


def copy_to_desktop(text: str) -> None:
    for variable, program in _PROGRAMS:
        if os.environ.get(variable) and shutil.which(program[0]):
            with suppress(OSError, subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                subprocess.run(program, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2)
            return
