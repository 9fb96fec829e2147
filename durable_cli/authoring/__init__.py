"""What workflow code is written with: the decorators, `Context`, and loading."""
