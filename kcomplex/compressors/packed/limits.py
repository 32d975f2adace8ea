"""How deep and how much is unpacked. A decoder holds to the same limits."""

MAX_DEPTH = 8  # Formats within formats.
MAX_UNPACKED_BYTES = 1 << 28  # From one block of the input, at all depths together.
MAX_GROWTH = 4096  # Times the block's size. Deflate reaches 1032.
# What a note, a deflate block and the start of a library's compressor count for: they take time.
NOTE_BYTES, DEFLATE_BLOCK_BYTES, PACKER_BYTES = 32, 1 << 10, 1 << 15


class UnpackError(ValueError):
    """The bytes are not in the format, cannot be rebuilt, or hold too much."""


def check(condition: object) -> None:
    """Give up on a stream, or on a damaged recipe."""
    if not condition:
        raise UnpackError("a format does not fit its bytes")


class Allowance:
    """How much may still be unpacked."""

    def __init__(self, packed_bytes: int) -> None:
        self.left_bytes = min(MAX_UNPACKED_BYTES, MAX_GROWTH * packed_bytes)
        self.spare_bytes = self.left_bytes  # For work that comes to nothing.

    @property
    def room_bytes(self) -> int:
        """The most that one stream may hold. It leaves as much again for what lies within."""
        return max(0, min(self.left_bytes // 2, self.spare_bytes))

    def spend(self, size_bytes: int) -> None:
        """Count bytes that are about to be made."""
        if size_bytes > self.left_bytes:
            raise UnpackError("it unpacks to more than is allowed")
        self.left_bytes -= size_bytes
