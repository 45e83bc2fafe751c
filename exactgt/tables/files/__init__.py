"""Tables as files: CSV, JSON, Markdown and LaTeX."""
