"""The most that a record or a file may hold. docs/files.md lists these with every other limit."""

MIB = 1 << 20

RECORD_BYTES = 16 * MIB  # a JSON line or message
ROW_BYTES = 4 * MIB  # a CSV row
HEAD_BYTES = MIB  # a CSV header, with all that stands above it
TEXT_BYTES = 4096  # a key, an id or any other text that a model reads
COLUMNS = 20_000
NESTING = 32  # the steps of a field's path
DOCUMENT_BYTES = 128 * MIB  # one JSON object that holds all the records
SHEET_CELLS = 100_000_000
WORKBOOK_BYTES = 2048 * MIB  # unpacked
