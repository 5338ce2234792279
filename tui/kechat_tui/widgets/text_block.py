"""Text that changes often, in a widget that is as large as the text."""

from textual.content import Content
from textual.widgets import Static


class TextBlock(Static):
    def put(self, content: Content) -> None:
        """Laying the screen out is slow, so that happens only if the widget's size changes."""
        if isinstance(self.content, Content) and self.content.is_same(content):
            return
        width, height = self.size
        auto_width = self.styles.width is not None and self.styles.width.is_auto
        rules = self.styles.get_rules()
        fits = width and not auto_width and content.get_height(rules, width) == height
        self.update(content, layout=not fits)
        if not fits:
            # Textual keeps a stale size if a layout falls between two quick updates.
            self.call_after_refresh(self.refresh, layout=True)
