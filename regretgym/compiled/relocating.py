"""Freeing specialised code from its symbols, once LLVM has used what it knows about them.

The code then reads each address from an array, so one copy of it serves every record of a
blueprint. llvmlite cannot edit instructions, so this edits their text.
"""

import re
from typing import Any

import llvmlite.binding as llvm

_ENTRY = re.compile(r"(^define .*@entry\(.*\n(?:\S+:.*\n)?)((?s:.*?)^\}$)", re.MULTILINE)
_GLOBAL = re.compile(r"@regretgym\.(symbol|table)\.(\d+)")
# An innermost constant expression, with an operand that is no longer a constant.
_EXPRESSION = re.compile(
    r"\b(getelementptr|ptrtoint|inttoptr|trunc|add|sub|xor)([a-z ]*) \(([^()]*%at\.[^()]*)\)"
)


def relocatable(module: Any, symbols: int, builder: Any) -> Any:
    """`entry` then finds the symbols in `%addresses`, and after them the tables' originals."""
    first_lines: dict[str, str] = {}

    def computed(instruction: str) -> str:
        return first_lines.setdefault(instruction, f"%at.{len(first_lines)}")

    def address(found: re.Match[str]) -> str:
        index = int(found[2]) + symbols * (found[1] == "table")
        place = computed(f"getelementptr ptr, ptr %addresses, i64 {index}")
        return computed(f"load ptr, ptr {place}")

    def instruction(found: re.Match[str]) -> str:
        operation, flags, operands = found.groups()
        if operation in ("add", "sub", "xor"):  # an instruction names their type only once
            operands = re.sub(r", i\d+", ",", operands)
        return computed(f"{operation}{flags} {operands}")

    before, head, body, after = _ENTRY.split(str(module))
    body, count = _GLOBAL.subn(address, body)
    while count:
        body, count = _EXPRESSION.subn(instruction, body)
    start = "".join(f"  {name} = {text}\n" for text, name in first_lines.items())
    module = llvm.parse_assembly(before + head + start + body + after)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, builder)
    return module
