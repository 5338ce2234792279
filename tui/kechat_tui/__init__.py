"""The terminal client of kechat."""
