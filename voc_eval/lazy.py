"""A `cached_property` that is safe across a fork."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached_property = functools.cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        """Before Python 3.12 the original holds a lock, on which a forked child waits forever."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            # If two threads compute it at once, both get the first value.
            return vars(instance).setdefault(self.attrname, self.func(instance))


__all__ = ["cached_property"]
