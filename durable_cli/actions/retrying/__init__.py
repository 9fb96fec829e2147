"""How a retry is planned. `actions/retry.py` carries the plans out."""
