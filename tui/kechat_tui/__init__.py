"""The terminal client of kechat."""

from kechat_tui.app import ChatApp
from kechat_tui.process import launch

__all__ = ["ChatApp", "launch"]
