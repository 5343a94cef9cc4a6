"""Protobuf's wire format, for the kinds of field that the API has."""

from __future__ import annotations

import struct
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from .errors import InvalidArgumentError

M = TypeVar("M", bound="Message")
# Joined only as they are sent, so a message inside a message copies no content.
Pieces = list[Any]

VARINT, FIXED64, SIZED, FIXED32 = 0, 1, 2, 5
RANGES = {
    "uint32": (0, 1 << 32), "uint64": (0, 1 << 64),
    "int32": (-1 << 31, 1 << 31), "int64": (-1 << 63, 1 << 63),
}
FIXED = {"double": struct.Struct("<d"), "fixed64": struct.Struct("<Q")}
ZEROS = dict.fromkeys([*RANGES, "fixed64"], 0) | {
    "string": "", "bytes": b"", "bool": False, "double": 0.0,
}
EPOCH = datetime.fromtimestamp(0, timezone.utc)

_messages: dict[str, type[Message]] = {}
_words: dict[str, dict[int, str]] = {}
_numbers: dict[str, dict[str, int]] = {}


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


class Field:
    """Gives the default. A message holds only what was set, so the rest costs nothing."""

    def __init__(self, number: int, kind: str, repeated: bool = False, oneof: str = "") -> None:
        self.number, self.kind, self.repeated, self.oneof = number, kind, repeated, oneof
        counted = kind in RANGES or kind in _words or kind == "bool"
        self.wire_type = VARINT if counted else FIXED64 if kind in FIXED else SIZED
        self.single = not repeated and kind != "map"
        self.tag = varint(number << 3 | self.wire_type)
        self.zero = None if oneof else _words[kind][0] if kind in _words else ZEROS.get(kind)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, message: Message | None, owner: type) -> Any:
        if message is not None and not self.single:
            return vars(message).setdefault(self.name, [] if self.repeated else {})
        return self.zero


class Message:
    _by_name: dict[str, Field]
    _by_number: dict[int, Field]
    _by_tag: dict[int, Field]

    def __init_subclass__(cls) -> None:
        cls._by_name = {name: it for name, it in vars(cls).items() if isinstance(it, Field)}
        cls._by_number = {it.number: it for it in cls._by_name.values()}
        cls._by_tag = {it.number << 3 | it.wire_type: it for it in cls._by_name.values()}
        _messages[cls.__name__] = cls

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            if name not in self._by_name:
                raise TypeError(f"{type(self).__name__} has no field {name!r}")
            if value is not None:
                setattr(self, name, value)

    def _set_fields(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items()
            if value not in (self._by_name[name].zero, None, [], {})
        }

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._set_fields() == other._set_fields()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._set_fields().items())
        return f"{type(self).__name__}({fields})"


def field(number: int, kind: str, repeated: bool = False, oneof: str = "") -> Any:
    return Field(number, kind, repeated, oneof)


def enum(name: str, literal: Any, numbers: list[int]) -> None:
    _words[name] = dict(zip(numbers, get_args(literal)))
    _numbers[name] = dict(zip(get_args(literal), numbers))


# Checkers are told that messages are dataclasses. Real ones would take 0.1 s to import.
if TYPE_CHECKING:
    from dataclasses import dataclass as message
else:
    def message(cls):
        return cls

__all__ = ["Message", "Pieces", "decode", "encode", "enum", "field", "message"]


class _Timestamp(Message):
    seconds: int = field(1, "int64")
    nanos: int = field(2, "int32")


class _Entry(Message):
    key: str = field(1, "string")
    value: str = field(2, "string")


def _expect(value: Any, *kinds: type) -> None:
    if not isinstance(value, kinds):
        raise TypeError(f"expected {kinds[0].__name__}, not {type(value).__name__}")


def _encode_number(kind: str, value: Any) -> bytes:
    if kind in FIXED:
        return FIXED[kind].pack(value)
    if kind in _numbers:
        if value not in _numbers[kind]:
            raise ValueError(f"{value!r} is not one of {', '.join(list(_numbers[kind])[1:])}")
        return varint(_numbers[kind][value])
    _expect(value, int)
    least, beyond = RANGES.get(kind, (0, 2))
    if not least <= value < beyond:
        raise ValueError(f"{value} is not from {least} to {beyond - 1}")
    return varint(value % (1 << 64))


def _encode_sized(kind: str, value: Any) -> Pieces:
    if kind == "string":
        _expect(value, str)
        return [value.encode()]
    if kind == "bytes":
        return [value if isinstance(value, bytes) else memoryview(value).cast("B")]
    if kind == "map":
        return [b"\n", *_with_size("string", value[0]), b"\x12", *_with_size("string", value[1])]
    if kind == "timestamp":
        _expect(value, datetime)
        seconds, rest = divmod(value.astimezone(timezone.utc) - EPOCH, timedelta(seconds=1))
        return encode(_Timestamp(seconds=seconds, nanos=rest.microseconds * 1000))
    _expect(value, _messages[kind])
    return encode(value)


def _with_size(kind: str, value: Any) -> Pieces:
    pieces = _encode_sized(kind, value)
    return [varint(sum(map(len, pieces))), *pieces]


def _values(field: Field, value: Any) -> Any:
    if field.kind == "map":
        return dict(value).items()
    if field.repeated:
        _expect(value, list, tuple)
        return value
    return () if value == field.zero else (value,)


def encode(message: Message) -> Pieces:
    out: Pieces = []
    chosen: dict[str, str] = {}
    for name, value in vars(message).items():
        if value is None:
            continue
        field = message._by_name[name]
        try:
            if field.oneof and chosen.setdefault(field.oneof, name) != name:
                raise ValueError(f"give this or {chosen[field.oneof]}, not both")
            for each in _values(field, value):
                out.append(field.tag)
                if field.wire_type == SIZED:
                    out += _with_size(field.kind, each)
                else:
                    out.append(_encode_number(field.kind, each))
        except (TypeError, ValueError, struct.error) as error:
            raise InvalidArgumentError(f"{name}: {error}") from None
    return out


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[at]) > 127:
        value |= (byte & 127) << shift
        at, shift = at + 1, shift + 7
        if shift > 63:
            raise ValueError("a number is too long")
    return value | (byte << shift), at + 1


def _decode_number(kind: str, data: bytes, at: int) -> tuple[Any, int]:
    if kind in FIXED:
        return FIXED[kind].unpack_from(data, at)[0], at + 8
    value, at = _read_varint(data, at)
    if kind in _words:
        # A newer server may know more words.
        return _words[kind].get(value) or str(value), at
    if kind == "bool":
        return value != 0, at
    return value - (1 << 64) if value >> 63 and kind[0] == "i" else value, at


def _decode_sized(kind: str, data: bytes, at: int, end: int) -> Any:
    if kind == "bytes":
        return data[at:end]
    if kind == "timestamp":
        time = _decode(_Timestamp, data, at, end)
        # A guest can give a file any time at all.
        seconds = min(max(time.seconds, -62135596799), 253402300796)
        return EPOCH + timedelta(0, seconds, time.nanos // 1000)
    return _decode(_messages["_Entry" if kind == "map" else kind], data, at, end)


def _store(values: dict[str, Any], field: Field, value: Any) -> None:
    if field.repeated:
        values.setdefault(field.name, []).append(value)
    elif field.kind == "map":
        values.setdefault(field.name, {})[value.key] = value.value
    else:
        values[field.name] = value


def _decode_other(message: Message, tag: int, data: bytes, at: int) -> int:
    """Skips a newer server's field, or reads a packed run of numbers. Returns where it ends."""
    field, wire_type = message._by_number.get(tag >> 3), tag & 7
    if wire_type == SIZED:
        size, at = _read_varint(data, at)
        stop = at + size
        while field and at < stop:
            number, at = _decode_number(field.kind, data, at)
            _store(vars(message), field, number)
        return stop
    if field:
        raise ValueError("a field is of another type")
    if wire_type == VARINT:
        return _read_varint(data, at)[1]
    return at + {FIXED64: 8, FIXED32: 4}[wire_type]


def _decode(kind: type[M], data: bytes, at: int, end: int) -> M:
    """Calls are most of what a long list costs, so one-byte tags and sizes are read inline."""
    message = kind.__new__(kind)
    values, fields = vars(message), kind._by_tag
    while at < end:
        tag, at = data[at], at + 1
        if tag > 127:
            tag, at = _read_varint(data, at - 1)
        if not (field := fields.get(tag)):
            at = _decode_other(message, tag, data, at)
            continue
        if field.wire_type == SIZED:
            size, start = data[at], at + 1
            if size > 127:
                size, start = _read_varint(data, at)
            if (at := start + size) > end:
                break
            if field.kind == "string":
                value = data[start:at].decode("utf-8", "replace")
            else:
                value = _decode_sized(field.kind, data, start, at)
        else:
            value, at = _decode_number(field.kind, data, at)
        if field.single:
            values[field.name] = value
        else:
            _store(values, field, value)
    if at > end:
        raise ValueError("a field is cut short")
    return message


def decode(kind: type[M], data: bytes) -> M:
    """Raises ValueError if the bytes are no such message."""
    try:
        return _decode(kind, data, 0, len(data))
    except (LookupError, struct.error, RecursionError) as error:
        raise ValueError("the message is malformed") from error
