def command() -> int:
    raise NotImplementedError
