"""Has the processor load a key's state before a kernel gets to it. With many keys, a loop mostly waits for that."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from detectors.arrays import Array, Ints, inline

AHEAD = 12  # rows, which take about as long as a load from memory does

_FOR_WRITING, _INTO_EVERY_CACHE, _OF_DATA = 1, 3, 1  # the options of llvm.prefetch


@inline
def prefetch_ahead(states: Array, slots: Ints, row: int) -> None:
    """Of the slot that a loop over `slots` will soon reach."""
    if row + AHEAD < len(slots):
        prefetch(states, slots[row + AHEAD])


@inline
def prefetch(states: Array, slot: int) -> None:
    """The first and the last byte of a row. It is only a hint, so a slot that is out of range does no harm."""
    size = states.strides[0]
    first = types.int64(states.ctypes.data) + slot * size
    _prefetch_address(first)
    _prefetch_address(first + size - 1)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_address(typing_context: Any, address: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        integer, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        options = [integer(each) for each in (_FOR_WRITING, _INTO_EVERY_CACHE, _OF_DATA)]
        builder.call(instruction, [builder.inttoptr(arguments[0], pointer), *options])

    return types.void(types.int64), generate
