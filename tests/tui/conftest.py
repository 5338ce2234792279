import asyncio
import inspect
from functools import partial

import pytest
from driving import running
from scripted import ScriptedAgent

import kechat


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run an `async def` test."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture
def chats(tmp_path, monkeypatch):
    monkeypatch.setenv("KECHAT_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return kechat.Chats()


@pytest.fixture
def agent():
    agent = ScriptedAgent()
    yield agent
    agent.release()


@pytest.fixture
def client(chats, agent, monkeypatch):
    """`async with client() as user`"""
    monkeypatch.setattr("kechat_tui.screens.chat._SECONDS_BEFORE_LOADING", 0.001)
    return partial(running, chats, agent)
