"""Attributes that are computed when first read."""

import functools
from typing import TYPE_CHECKING, Any, TypeVar

Value = TypeVar("Value")


class lazy(functools.cached_property[Value]):
    """`cached_property` without the lock that all instances share in Python 3.11.

    That lock would make threads search one at a time, and a fork could inherit it held.
    """

    if not TYPE_CHECKING:  # The parent's types still hold.

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = vars(instance)[self.attrname] = self.func(instance)
            return value
