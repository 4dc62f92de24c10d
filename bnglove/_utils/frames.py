"""Results as pandas DataFrames, in types that reticulate turns into R's own."""

from typing import Any

from bnglove._utils.extras import require


def data_frame(columns: Any, index: str | None = None) -> Any:
    """Return a DataFrame of named columns, of which `index` names the rows."""
    pandas = require("pandas", "pandas")
    with pandas.option_context("mode.string_storage", "python"):  # R cannot take Arrow's strings
        frame = pandas.DataFrame(columns)
    for name, column in frame.items():
        if column.dtype == object and pandas.api.types.infer_dtype(column) == "boolean":
            frame[name] = column.astype("boolean")  # with None among them, R would get a list
    return frame if index is None else frame.set_index(pandas.Index(frame.pop(index), dtype=object))
