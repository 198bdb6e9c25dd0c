"""The sizes past which input is refused. docs/formats.md lists them."""

LINE_CHARACTERS = 10_000_000
TOKEN_CHARACTERS = 10_000
COLUMNS = 16_384
JSON_DEPTH = 100
UNPACKED_BYTES = 256_000_000
TYPES = 1_000
