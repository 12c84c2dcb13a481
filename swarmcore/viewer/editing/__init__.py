"""The form of a live run, and the new runs that its edits make."""
