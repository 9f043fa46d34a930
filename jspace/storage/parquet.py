"""Reading Parquet from a stranger. A few kilobytes of it can unpack to terabytes."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jspace.errors import MalformedError

# Five times a comparison of 20 seeds, 4 conditions and 50,000 items.
MAX_ROWS, MAX_CELLS = 20_000_000, 200_000_000
MAX_UNPACKED_BYTES = 2 << 30


def read_parquet(data: bytes, max_rows: int = MAX_ROWS) -> pa.Table:
    """The file's columns, without the metadata that pandas would rebuild an index from."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        _require_modest(data, file.metadata, max_rows)
        table = file.read(use_threads=False)
        table.validate(full=True)
        return table.replace_schema_metadata()
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise MalformedError(f"is not a readable Parquet file: {error}") from None


def _require_modest(data: bytes, metadata: pq.FileMetaData, max_rows: int) -> None:
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    if (rows := sum(abs(group.num_rows) for group in groups)) > max_rows:
        raise MalformedError(f"has {rows:,} rows; the limit is {max_rows:,}")
    size, repeatable, coded = 0, 0, set()
    for group in groups:
        for index in range(group.num_columns):
            chunk, width = group.column(index), max(metadata.schema.column(index).length, 8)
            if "DELTA_BYTE_ARRAY" in chunk.encodings:
                raise MalformedError(
                    "uses DELTA_BYTE_ARRAY, whose size cannot be bounded; resave it"
                )
            values, stored = (
                max(chunk.num_values, group.num_rows, 0),
                abs(chunk.total_uncompressed_size),
            )
            size += stored + width * values
            # A dictionary holds a long text once, however many rows have it.
            if (
                chunk.physical_type == "BYTE_ARRAY"
                and "DELTA_LENGTH_BYTE_ARRAY" not in chunk.encodings
            ):
                repeatable += stored * values
                coded.add(chunk.path_in_schema)
    if size <= MAX_UNPACKED_BYTES < size + repeatable:
        compact = pq.ParquetFile(pa.BufferReader(data), read_dictionary=list(coded))
        for index in range(len(groups)):
            table = compact.read_row_group(index, list(coded), use_threads=False)
            size += sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks)
    if size > MAX_UNPACKED_BYTES:
        raise MalformedError(f"unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")


def _text_bytes(array: pa.Array) -> int:
    """The size of its dictionary-coded values, once each is spelled out."""
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else 0
