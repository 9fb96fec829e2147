"""Turns saved results into the table and the chart of the docs."""
