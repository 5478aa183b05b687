"""Writing a table too large for memory, piece by piece. It needs the extra `parquet`."""

import importlib.util
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from escapekit.core.errors import InputError


def require_parquet() -> None:
    """Refuse early, before any work is done, if the extra is not installed."""
    if importlib.util.find_spec("pyarrow") is None:
        raise InputError(
            "Parquet files need the pyarrow package. Install it with: pip install 'escapekit[parquet]'."
        )


def write_parquet(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write the pieces, which have the same columns, as one table."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as stack:
        writer = None
        for piece in pieces:
            table = pa.Table.from_pandas(piece, preserve_index=False).replace_schema_metadata()
            if writer is None:
                # Later pieces may have more labels than the first one's codes can number.
                labels = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
                wide = pa.dictionary(pa.int32(), pa.string())
                schema = pa.schema(
                    [field.with_type(wide) if field.name in labels else field for field in table.schema]
                )
                writer = stack.enter_context(ParquetWriter(path, schema, use_dictionary=labels))
            writer.write_table(table.cast(schema))
