"""The dashboard. Pages only read: their buttons call the API."""
