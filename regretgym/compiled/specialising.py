"""One kernel with all that it calls, compiled again for the records of one blueprint.

The tables become constants. LLVM then resolves each call, and knows each shape and which arrays
overlap. It starts from the kernels' own intermediate code, and may not reorder arithmetic, so the
results keep their bits.
"""

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from regretgym.compiled import crossing
from regretgym.compiled.arrays import address_of
from regretgym.compiled.blueprints import Blueprint, Placement, Pointer
from regretgym.compiled.layout import layout_of
from regretgym.compiled.loops import AS_WRITTEN
from regretgym.compiled.methods import Kernel
from regretgym.compiled.relocating import relocatable

_LINES = 20_000  # of intermediate code, beyond which calls are left as they are
_DEPTH = 24  # steps of inlining, which ends a kernel that calls itself
_ENTRY = """
define i32 @entry(ptr %result, ptr %error, ptr %addresses, i64 %first, i64 %lanes, i64 %count) {{
  %status = call i32 @"{}"(
    ptr %result, ptr %error, ptr @regretgym.table.0, i64 0, i64 {}, i64 %count)
  ret i32 %status
}}"""


class Specialised:
    """The machine code of a kernel that takes one integer, for any record of a blueprint."""

    @global_compiler_lock
    def __init__(self, blueprint: Blueprint, kernel: Kernel) -> None:
        words = (word for table in blueprint.tables for word in table)
        kernels = {word.symbol: word for word in words if isinstance(word, Kernel)}
        codegen = cpu_target.target_context.codegen()
        lines = [f'declare void @"{symbol}"()' for symbol in kernels]
        lines += [_symbol(i, *each) for i, each in enumerate(blueprint.symbols)]
        lines += [_table(i, each) for i, each in enumerate(blueprint.tables)]
        lines.append(_ENTRY.format(kernel.symbol, blueprint.tables[0][0]))
        module = llvm.parse_assembly("\n".join(lines))
        module.triple, module.data_layout = llvm.get_process_triple(), codegen._data_layout
        _flatten(module, kernels, builder := codegen._pass_builder(opt=2))
        module = relocatable(module, len(blueprint.symbols), builder)
        for symbol, each in kernels.items():  # for the calls that are left
            llvm.add_symbol(symbol, each.address())
        machine = llvm.Target.from_triple(module.triple).create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(codegen._tm.emit_object(module)))
        self._engine.finalize_object()
        self._address = self._engine.get_function_address("entry")
        self._declared = layout_of(kernel.owner).methods[kernel.name][1]

    def bind(self, placement: Placement) -> Callable[[int], Any]:
        """The method of the record that lies there."""
        addresses = np.array(placement.addresses, np.int64)
        frame = np.array([address_of(addresses), 0, 0, self._address, 0], np.int64)
        call = crossing.prepare(frame, self._declared, (self, addresses, placement))

        def run(count: int) -> Any:
            frame[-1] = count
            return call()

        return run


def _symbol(number: int, size: int, read_only: bool) -> str:
    """One of no size stands for any number. Nothing may be assumed of it."""
    kind = f"external {'constant' if read_only else 'global'}" if size else "extern_weak global"
    return f"@regretgym.symbol.{number} = {kind} [{size} x i8], align {8 if size else 1}"


def _table(number: int, words: tuple[Any, ...]) -> str:
    kinds = ", ".join("i64" if isinstance(word, int) else "ptr" for word in words)
    values = ", ".join(map(_word, words))
    return f"@regretgym.table.{number} = internal constant {{{kinds}}} {{{values}}}"


def _word(word: Any) -> str:
    if isinstance(word, Pointer):
        return f"ptr getelementptr (i8, ptr @regretgym.{word.to}.{word.number}, i64 {word.offset})"
    return f'ptr @"{word.symbol}"' if isinstance(word, Kernel) else f"i64 {word}"


def _flatten(module: Any, kernels: dict[str, Kernel], builder: Any) -> None:
    """Inline a level at a time, so that branches which cannot be taken bring in no more code."""
    wanted = {symbol for symbol, each in kernels.items() if _is_worth_inlining(each)}
    entry, optimised = module.get_function("entry"), False
    for _ in range(_DEPTH):
        code = str(entry)
        called = wanted.intersection(re.findall(r'call i32 @"?([^"(]+)', code))
        if called and code.count("\n") < _LINES:
            _inline(module, [kernels[symbol] for symbol in sorted(called)], builder)
            optimised = False
        elif optimised:
            break
        else:  # it unrolls short loops, as over two seats, which may resolve more calls
            builder.getFunctionPassManager().run(entry, builder)
            optimised = True


def _is_worth_inlining(kernel: Kernel) -> bool:
    """Users' code may need Python objects or symbols that only its own machine code has."""
    function = kernel.function
    ours = function.__module__.partition(".")[0] == "regretgym" and not function.__closure__
    return ours and not kernel.is_seldom


def _inline(module: Any, kernels: list[Kernel], builder: Any) -> None:
    for kernel in kernels:
        if module.get_function(kernel.symbol).is_declaration:
            code = str(kernel.compiled.library._get_module_for_linking())
            module.link_in(llvm.parse_assembly(code.replace(AS_WRITTEN, "")))
            function = module.get_function(kernel.symbol)
            function.linkage = "available_externally"
            function.add_function_attribute("alwaysinline")
    inliner, folder = llvm.create_new_module_pass_manager(), llvm.create_new_function_pass_manager()
    inliner.add_always_inliner_pass()
    inliner.run(module, builder)
    for _ in range(2):
        folder.add_sccp_pass()
        folder.add_simplify_cfg_pass()
        folder.add_instruction_combine_pass()
    folder.run(module.get_function("entry"), builder)
