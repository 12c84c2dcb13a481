"""State trees, tables and scenarios to files and back."""
