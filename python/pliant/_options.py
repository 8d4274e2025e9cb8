"""Keywords from the library's tables of options, which the command's flags come from too."""

import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from pliant import _core

#: Each option's value, as the words that its table reads.
Words = dict[str, list[str]]
Function = TypeVar("Function", bound=Callable[..., Any])

COMMON = _core.common_keywords()
#: Those that every call that computes takes.
EXECUTION = [k for k in COMMON if k.name in ("backend", "threads", "memory", "device", "triangular_solve")]


def _word(value: Any) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    return str(int(value)) if isinstance(value, numbers.Integral) else repr(float(value))


def _words(keyword: _core.Keyword, value: Any) -> list[str]:
    if keyword.is_flag:
        return ["true" if value else "false"]
    if keyword.name == "verify" and value is True:
        value = _core.default_verified_frames
    several = isinstance(value, list | tuple) or np.ndim(value) > 0
    try:
        return [_word(item) for item in (value if several else [value])]
    except TypeError:
        raise TypeError(f"{keyword.name} takes {keyword.type}, not {type(value).__name__}") from None


def to_words(keywords: Iterable[_core.Keyword], given: Mapping[str, Any]) -> Words:
    """None leaves an option at its default, and so does a size of 0."""
    known = {keyword.name: keyword for keyword in keywords}
    if unknown := given.keys() - known.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    words = {name: _words(known[name], value) for name, value in given.items() if value is not None}
    return {name: value for name, value in words.items() if (known[name].type, value) != ("SIZE", ["0"])}


def describe(keywords: Iterable[_core.Keyword]) -> str:
    """A docstring's list of options."""
    entries = (
        f"    {k.name}: {k.type or 'bool'}\n" + textwrap.indent(textwrap.fill(k.help, 100), " " * 8)
        for k in keywords
    )
    return "Keywords:\n" + "\n".join(entries)


def documented(*tables: Iterable[_core.Keyword]) -> Callable[[Function], Function]:
    """Adds the options that a function takes through `**` to what `help` shows of it."""

    def decorate(function: Function) -> Function:
        options = describe(keyword for table in tables for keyword in table)
        function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{options}".strip()
        return function

    return decorate


#: For a function that takes `**execution`.
computes = documented(EXECUTION)
