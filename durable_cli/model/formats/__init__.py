"""How values are laid out as stored text."""
