"""What is stored in place of a refused value that may have held a secret."""

# The schema's triggers know these words too.
ERASURE = "erased, because it may have held a secret"
ERASED = f'"{ERASURE}"'
