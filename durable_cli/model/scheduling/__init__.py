"""When things happen: schedules, their triggers, retries and queue limits."""
