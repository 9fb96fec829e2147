"""The processes that host engines: the supervisor, start-up, signals, systemd and logging."""
