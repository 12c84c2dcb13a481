"""A plugin that fails to import. Its name sorts before those that must still load."""

raise RuntimeError("the licence has expired")
