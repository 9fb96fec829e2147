"""How the simulation says that a promise does not hold."""


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"promise {promise}: {detail}")
        self.promise = promise


def require(holds, promise, detail):
    if not holds:
        raise Broken(promise, detail)
