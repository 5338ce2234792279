"""The client as a program, with a bot that never ends a reply and that draws a download's bar."""

import multiprocessing
import os
import sys

from kechat_tui import ChatApp, launch
from scripted import ScriptedAgent

import kechat


class Downloading(ScriptedAgent):
    def load(self, on_progress):
        from tqdm import tqdm

        os.write(2, b"\x1b[31mnative noise\n")
        with tqdm(total=4, initial=1, desc="model.safetensors"):
            self._step("load")


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    agent = Downloading()
    agent.hold(sys.argv[1]).wait = lambda patience: multiprocessing.Event().wait()
    launch(ChatApp(kechat.Chats(), kechat.Chat(agent.source, agent.name), lambda chat: [agent]))
