"""Users' text, such as a file's name, made safe to show."""


def printable(text: object) -> str:
    """`str(text)` with control characters and undecodable bytes written as escapes."""
    return "".join(letter if letter.isprintable() else _escaped(letter) for letter in str(text))


def _escaped(letter: str) -> str:
    if "\udc80" <= letter <= "\udcff":  # How Python holds a byte of a name that is not UTF-8.
        return f"\\x{ord(letter) & 255:x}"
    return ascii(letter)[1:-1]
