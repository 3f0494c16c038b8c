"""Convert records, arrays and Python values to and from JSON's types.

A name, category, label or setting of a type that JSON lacks becomes an object that names the type.

>>> encode_value([("a", 1), datetime.date(2024, 1, 31), 2**64])
[{'tuple': ['a', 1]}, {'date': '2024-01-31'}, {'integer': '18446744073709551616'}]
"""

import contextlib
import datetime
import math
import uuid
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from nbcode._preprocessing.parsers import MAX_EXACT_INTEGER

# These are the only constructors that loading a file can call.
FROM_TEXT: dict[str, Callable[[str], object]] = {
    "integer": int,
    "float": float,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "uuid": uuid.UUID,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "datetime64": np.datetime64,
    "timestamp": pd.Timestamp,
}
FROM_PARTS: dict[str, Callable[..., object]] = {
    "tuple": lambda *parts: parts,
    "set": lambda *parts: frozenset(parts),
    "mapping": lambda *pairs: dict(pairs),
    "fraction": lambda *parts: Fraction(*map(int, parts)),
    "duration": datetime.timedelta,
    "nanoseconds": lambda count: pd.Timedelta(int(count)),
    "timedelta64": np.timedelta64,
    "interval": pd.Interval,
    "period": lambda count, unit: pd.Period(ordinal=count, freq=unit),
}


def encode_value(value: Any) -> object:
    """Return a JSON value that `decode_value` turns back into an equal one of the same type."""
    if isinstance(value, np.datetime64):
        return {"datetime64": str(value)}
    if isinstance(value, np.timedelta64):
        return {
            "timedelta64": encode_value([value.astype(np.int64), np.datetime_data(value.dtype)[0]])
        }
    match value.item() if isinstance(value, np.generic) else value:
        case None | bool() as plain:
            return plain
        case str() as text:
            return str.__str__(text)
        case int() as integer:  # other JSON parsers would round a large one
            return (
                int(integer) if abs(integer) < MAX_EXACT_INTEGER else {"integer": str(int(integer))}
            )
        case float() as number:
            return number if math.isfinite(number) else {"float": str(number)}
        case bytes() as raw:
            return {"bytes": raw.hex()}
        case Decimal() | uuid.UUID():
            return {"decimal" if isinstance(value, Decimal) else "uuid": str(value)}
        case pd.Timestamp():
            return {"timestamp": value.isoformat()}
        case datetime.datetime() if value is not pd.NaT:
            return {"datetime": value.isoformat()}
        case datetime.date() | datetime.time() if value is not pd.NaT:
            return {"date" if isinstance(value, datetime.date) else "time": value.isoformat()}
        case pd.Timedelta():
            return {"nanoseconds": [encode_value(value.value)]}
        case datetime.timedelta():
            return {"duration": [value.days, value.seconds, value.microseconds]}
        case Fraction():
            return {"fraction": encode_value([value.numerator, value.denominator])}
        case pd.Interval():
            return {"interval": encode_value([value.left, value.right, value.closed])}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case tuple():
            return {"tuple": encode_value(list(value))}
        case set() | frozenset():
            return {"set": sorted(map(encode_value, value), key=str)}
        case Mapping() | pd.Series():
            return {"mapping": [encode_value(list(pair)) for pair in value.items()]}
        case list() | range() | np.ndarray() | pd.Index():
            return list(map(encode_value, value))
    raise TypeError(
        f"{value!r} cannot be saved, since a model file holds no {type(value).__name__}; "
        "use text or numbers in its place."
    )


def decode_value(encoded: object) -> Any:
    """Invert `encode_value`."""
    if isinstance(encoded, list):
        return list(map(decode_value, encoded))
    if not isinstance(encoded, dict):
        return encoded
    with contextlib.suppress(KeyError, ValueError, TypeError, ArithmeticError):
        [(type_name, content)] = encoded.items()
        if isinstance(content, str):
            return FROM_TEXT[type_name](content)
        if isinstance(content, list):
            return FROM_PARTS[type_name](*decode_value(content))
    raise ValueError(f"Invalid encoded value {str(encoded)[:60]}")


def encode_field(value: object) -> object:
    """Return a record, or one of its fields, as JSON's types. Default values are omitted."""
    if isinstance(value, msgspec.Struct):
        config, fields = value.__struct_config__, msgspec.structs.fields(value)
        return ({config.tag_field: config.tag} if config.tag else {}) | {
            field.encode_name: encode_field(item)
            for field in fields
            if (item := getattr(value, field.name)) is not field.default
        }
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {name: encode_value(item) for name, item in value.items()}
    return list(map(encode_field, value)) if isinstance(value, list) else encode_value(value)


def decode_field(field_type: object, encoded: object) -> object:
    """Decode a `Hashable` or an array. It is msgspec's hook for types that it does not know."""
    if field_type is object:
        return encoded
    if field_type is Hashable:
        hash(value := decode_value(encoded))  # a list or a mapping raises TypeError
        return value
    if (array := np.array(encoded)).dtype.kind not in "if" or not np.isfinite(array).all():
        raise ValueError("Expected an array of finite numbers")
    return array.astype(np.float64)
