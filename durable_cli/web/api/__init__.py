"""The JSON API. Each endpoint is defined once, and both its route and its description come from that."""
