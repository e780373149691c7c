"""Declaring the methods of a record."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core.typing.templates import signature

from regretgym.compiled.jit import compile_function
from regretgym.compiled.layout import RecordType, layout_of

F = TypeVar("F", bound=Callable[..., Any])


class Method:
    """A method that kernels call through the record's table, so subclasses can override it."""

    compiled_method = True
    is_seldom = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def __get__(self, record: Any, cls: type) -> Any:
        return self if record is None else self.function.__get__(record, cls)


class Kernel(Method):
    """A method in machine code, compiled when the first record that has it is made."""

    is_kernel = True
    _compiled: Any = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, record: Any, cls: type) -> Any:
        return self if record is None else lambda *args: record.bind(self.name, *args)()

    @property
    def compiled(self) -> Any:
        """Numba's compile result."""
        if self._compiled is None:
            declared = layout_of(self.owner).methods[self.name][1]
            full = signature(declared.return_type, RecordType(self.owner), *declared.args)
            self._compiled = compile_function(self.function, full, no_cpython_wrapper=True)
        return self._compiled

    @property
    def symbol(self) -> str:
        return self.compiled.fndesc.llvm_func_name

    def address(self) -> int:
        return self.compiled.library.get_pointer_to_function(self.symbol)


def kernel(function: F) -> F:
    """Compile a record's method. Its types come from the annotations where it is first declared."""
    return cast(F, Kernel(function))


def virtual(function: F) -> F:
    """Declare a method that kernels can call, with a body in plain Python.

    A subclass overrides it with a `kernel`, or in plain Python, which is called back.
    """
    return cast(F, Method(function))


def seldom(method: F) -> F:
    """Mark a kernel or a virtual method that few rounds call. Specialised code leaves it alone."""
    cast(Method, method).is_seldom = True
    return method
