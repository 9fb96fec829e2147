"""The process that hosts an engine: start-up, signals, systemd and logging."""
