"""The dashboard, the HTTP API, webhooks and metrics: a process of its own, over the client."""
