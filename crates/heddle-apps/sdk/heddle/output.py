"""Values that are known only once something is deployed.

An output stays symbolic. Put into text it leaves a token, and `lift` turns such text back into
an output before the program can look at it.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_MARK = "heddle_unknown"
_TOKEN = re.compile(f"(⟦{_MARK} [^⟦⟧]*⟧)")
_PADDED = re.compile(r"%(\([^)]*\))?[-#0 +]*[1-9*.][0-9*.]*[sra]")
# What each token stands for, and the URN of the construct that gives it.
_symbols: dict[str, tuple[dict[str, Any], str | None]] = {}


class UnknownValueError(ValueError):
    """The program needs a value that only a deployment can give."""


class Output(Generic[T]):
    """A value that can be passed on, formatted and joined, but not inspected."""

    def __init__(self, content: Any) -> None:
        # Text with tokens, or a plain value that may hold outputs.
        content = lift(content) if isinstance(content, _Placeholder) else content
        self._content: Any = content._content if isinstance(content, Output) else content

    @property
    def id(self) -> str:
        return ",".join(_tokens(self._content))

    @property
    def depends_on(self) -> set[str]:
        return {urn for token in _tokens(self._content) if (urn := _symbols[token][1])}

    @property
    def is_resolved(self) -> bool:
        return not _tokens(self._content)

    @property
    def value(self) -> T:
        if not self.is_resolved:
            self._refuse("read")
        content: T = _opened(self._content)
        return content

    def apply(self, function: Callable[[T], Input[U]]) -> Output[U]:
        """Calls `function` at once. It may format and join its argument, but not inspect it."""
        return Output(function(_opened(self)))

    @staticmethod
    def all(
        outputs: Sequence[Any] | Mapping[str, Any], callback: Callable[..., Any] | None = None
    ) -> Output[Any]:
        """Calls `callback` with the items of a list as its arguments, or with a dict."""
        if isinstance(outputs, Mapping):
            named = {key: _opened(value) for key, value in outputs.items()}
            return Output(callback(named) if callback else named)
        values = [_opened(value) for value in outputs]
        return Output(callback(*values) if callback else values)

    @staticmethod
    def concat(*parts: Input[str]) -> Output[str]:
        return Output("".join(map(str, parts)))

    @staticmethod
    def from_mapping(mapping: Mapping[str, Input[U]]) -> MappingInput[U]:
        return Output(dict(mapping)) if _tokens(mapping) else mapping

    def __getitem__(self, key: Any) -> Output[Any]:
        """An item of a list or dict, such as one that another stack outputs."""
        if isinstance(self._content, Mapping | list | tuple):
            return Output(self._content[key])
        symbol = _symbols.get(self._content, ({}, None))[0]
        if "input" not in symbol or not isinstance(key, int | str):
            self._refuse("indexed or sliced")
        return _input(symbol["input"]["name"], [*symbol["input"]["path"], key])

    def __str__(self) -> str:
        text = str(self._content)
        return _Placeholder(text) if _MARK in text else text

    def __repr__(self) -> str:
        # No whole token, so text that is made from this is refused.
        return f"<{_MARK} {self._name()}>"

    def __format__(self, specification: str) -> str:
        if self.is_resolved:
            return format(self._content, specification)
        if specification not in ("", "s"):
            self._refuse(f"formatted with `{specification}`")
        return str(self._content)

    def __add__(self, other: Input[str]) -> Output[str]:
        return self._joined(self, other)

    def __radd__(self, other: Input[str]) -> Output[str]:
        return self._joined(other, self)

    def _joined(self, left: object, right: object) -> Output[str]:
        # An output such as a port may be a number, for which `+` means something else.
        sides = [side._content if isinstance(side, Output) else side for side in (left, right)]
        if not isinstance(sides[0], str) or not isinstance(sides[1], str):
            self._refuse("used in arithmetic")
        return Output(sides[0] + sides[1])

    def _name(self) -> str:
        tokens = _tokens(self._content)
        return tokens[0][len(_MARK) + 2 : -1] if tokens else "this output"

    def _refuse(self, use: str) -> NoReturn:
        raise UnknownValueError(
            f"`{self._name()}` is not known until it is deployed, so it cannot be {use}"
        )

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(str, name):
            self._refuse(f"used with `.{name}()`")
        raise AttributeError(f"an output has no attribute `{name}`")


class _Placeholder(str):
    """What `str()` must give, in code that `lift` does not reach. It is as opaque as an output."""

    def __format__(self, specification: str) -> str:
        return format(lift(self), specification)


def _refusal(use: str) -> Callable[..., NoReturn]:
    return lambda value, *_: Output._refuse(lift(value), use)


for _use, _methods in {
    "compared": "eq ne lt le gt ge",
    "tested for truth": "bool",
    "measured": "len",
    "searched": "contains",
    "iterated over": "iter",
    "used as a key": "hash",
    "used as a path": "fspath",
    "converted": "int float index bytes",
    "used in arithmetic": "sub rsub mul rmul truediv rtruediv floordiv rfloordiv mod neg",
}.items():
    for _method in _methods.split():
        setattr(Output, f"__{_method}__", _refusal(_use))
        setattr(_Placeholder, f"__{_method}__", _refusal(_use))
for _method in {"__getitem__", *(name for name in dir(str) if name[0] != "_")} - {"join"}:
    setattr(_Placeholder, _method, _refusal("inspected or altered"))

Input: TypeAlias = T | Output[T]
MappingInput: TypeAlias = Mapping[str, T | Output[T]] | Output[Mapping[str, T]]


def stack_input(name: str) -> Output[Any]:
    """Another stack's output, as `inputs.NAME` in this app's section of heddle.toml names it."""
    return _input(name, [])


def _input(name: str, path: list[int | str]) -> Output[Any]:
    label = f"stack_input({name!r})" + "".join(f"[{step!r}]" for step in path)
    return symbolic(label, {"input": {"name": name, "path": path}}, None)


def symbolic(label: str, meaning: dict[str, Any], urn: str | None) -> Output[Any]:
    token = f"⟦{_MARK} {label}⟧"
    _symbols[token] = (meaning, urn)
    return Output(token)


def _tokens(value: object) -> list[str]:
    if isinstance(value, Output):
        return _tokens(value._content)
    if isinstance(value, str):
        return [token for token in _TOKEN.findall(value) if token in _symbols]
    parts = value.values() if isinstance(value, Mapping) else value
    if isinstance(value, Mapping | list | tuple) and isinstance(parts, Iterable):
        return [token for part in parts for token in _tokens(part)]
    return []


def _opened(value: Any) -> Any:
    """As much of a value as is known, with an output for each part that is not."""
    if isinstance(value, Output):
        return _opened(value._content)
    if isinstance(value, Mapping):
        return {key: _opened(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_opened(part) for part in value]
    return lift(value)


def lift(value: Any) -> Any:
    """Makes text that holds a token, or what is left of one, an output again."""
    text = str.__str__(value) if type(value) is _Placeholder else value
    return Output(text) if type(text) is str and _MARK in text else value


def percent(left: Any, right: Any) -> Any:
    """`left % right`, which must not pad or cut a token."""
    if isinstance(left, str) and _tokens(right) and _PADDED.search(left.replace("%%", "")):
        Output(right)._refuse("formatted with a width")
    return lift(left % right)


def joiner(separator: Any) -> Any:
    """`separator.join`, which for text also takes outputs."""
    if not isinstance(separator, str | Output):
        return separator.join
    return lambda parts: str(separator).join(
        str(part) if isinstance(part, Output) else part for part in parts
    )


def encode(value: object) -> Any:
    """A value as heddle reads it."""
    if isinstance(value, Output):
        return encode(value._content)
    if isinstance(value, str | os.PathLike):
        return _encode_text(str.__str__(os.fspath(value)))
    if value is None or isinstance(value, int) or isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        if any(not isinstance(key, str) or _MARK in key for key in value):
            raise TypeError("the keys of a dict must be plain text")
        return {"map": {key: encode(item) for key, item in value.items() if item is not None}}
    if hasattr(value, "construct_type") and hasattr(value, "name"):
        return {"construct": value.name}
    raise TypeError(f"a construct cannot take a value of type {type(value).__name__}")


def _encode_text(text: str) -> Any:
    parts = [_symbols[part][0] if part in _symbols else part for part in _TOKEN.split(text) if part]
    if any(isinstance(part, str) and _MARK in part.lower() for part in parts):
        raise UnknownValueError(
            "this text was made by encoding or altering an output, which is not known until it "
            "is deployed"
        )
    if len(parts) > 1:
        return {"join": parts}
    return parts[0] if parts else ""
