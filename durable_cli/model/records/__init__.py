"""What is stored about runs and engines, and the rules for reading it."""
