"""The movement models. `NAME.pyx` has the equations, and `NAME_columns.py` the columns it adds."""
