"""The viewer: a local web page, or a notebook widget, that plays a simulation or a recording.

A source (`live`, `recorded`) gives pictures and takes commands. A `session` shares one source
among tabs, `wire` packs its frames, and `server` or `notebook` carries them to the code in `page/`.
`comm` keeps track of a notebook's views.
"""
