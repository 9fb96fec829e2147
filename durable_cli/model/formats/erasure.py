"""What is stored in place of a refused value that may have held a secret."""

ERASURE = "erased, because it may have held a secret"
ERASED = f'"{ERASURE}"'
