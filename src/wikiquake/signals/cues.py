def revert_pattern() -> str:
    return r"(?i)revert|undid|\brvv?\b"
