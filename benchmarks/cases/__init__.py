"""What the sweep asks of every tool and page.

In a case, `{name}` stands for a column of samples.sql or a helper in values.py, and `{label.field}` for a field of
the result of another case, which is run first and untimed.
"""
