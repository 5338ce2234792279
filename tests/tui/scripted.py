"""An agent that needs no model, and that a test can hold in the middle of any call."""

import threading
from pathlib import Path
from types import SimpleNamespace

import kechat

PATIENCE = 30  # seconds after which a wait is a failure


class ScriptedAgent:
    def __init__(self, name="Tea shop", model="owner/small"):
        self.name, self.source, self.model = name, f"bots/{name}", model
        self.intents = ["greet", "opening_hours", "order_status"]
        self.glossary, self.examples = {"Brelvo": "Brelvo is a smoked tea."}, {}
        self.calls, self.analysed = [], []
        self.failures = {}  # by step: what it raises, once
        self._gates = {}

    def hold(self, step):
        """Until the returned event is set, `step` blocks: load, start, middle, teach or analyse."""
        return self._gates.setdefault(step, threading.Event())

    def release(self):
        for gate in self._gates.values():
            gate.set()

    def load(self, on_progress):
        on_progress("Fitting the intents")
        self._step("load")

    def reply(self, messages, *, state, on_text, cancel, vary, route):
        self.calls.append(SimpleNamespace(messages=messages, state=state, cancel=cancel, vary=vary))
        text = messages[-1]["content"]
        analysis = kechat.Analysis(intent=self._intent(text))
        state = {"turns": state.get("turns", 0) + 1}
        self._step("start")
        if not analysis.intent.abstained:
            on_text("From nine to six.")
            return kechat.Response(
                "From nine to six.", analysis.intent.label, [], analysis, {}, state
            )
        notes = [name.definition for name in self._names(text)]
        pieces = [f"{'Again' if vary else 'About'} {text}:", f" so says {self.model}."]
        on_text(pieces[0])
        self._step("middle")
        on_text(pieces[1])
        timings = {"intent": 31.0, "generate": 1209.0, "total": 1240.0}
        return kechat.Response(
            "".join(pieces), "generate", notes, analysis, timings, state, generated=True
        )

    def analyse(self, messages):
        text = messages[-1]["content"]
        self.analysed.append(text)
        self._step("analyse")
        topic = kechat.Choice("tea", 0.81, scores={"tea": 0.81, "coffee": 0.19})
        return kechat.Analysis(self._intent(text), topic, {"urgent": 0.66}, self._names(text))

    def guess(self, text, term):
        self._step("guess")
        return kechat.Guess(f"{term} is a hot drink.", "beverage")

    def define(self, term, definition):
        self.glossary[term] = definition
        return Path("glossary.csv")

    def teach(self, text, intent):
        self._step("teach")
        self.examples[text] = intent

    def _step(self, step):
        if step in self._gates:
            self._gates[step].wait(PATIENCE)
        if step in self.failures:
            raise self.failures.pop(step)

    def _intent(self, text):
        label = self.examples.get(text) or ("opening_hours" if "open" in text else None)
        best, score = (label, 0.93) if label else (self.intents[-1], 0.41)
        return kechat.Choice(
            best, score, not label, dict.fromkeys(self.intents, 0.03) | {best: score}
        )

    def _names(self, text):
        return [
            kechat.Name(term, text.index(term), text.index(term) + len(term), "drink", 0.88, note)
            for term, note in self.glossary.items()
            if term in text
        ]
