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


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, states: Any, slot: Any) -> Any:
    """The first and the last byte of a row. It is only a hint, so a slot that is out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(states)(context, builder, arguments[0])
        size = builder.extract_value(array.strides, 0)
        first = builder.add(builder.ptrtoint(array.data, size.type), builder.mul(arguments[1], size))
        last = builder.add(first, builder.sub(size, size.type(1)))
        for address in (first, last):
            _call_llvm_prefetch(builder, address)

    return types.void(states, types.intp), generate


def _call_llvm_prefetch(builder: Any, address: Any) -> None:
    integer, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
    instruction = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    options = [integer(each) for each in (_FOR_WRITING, _INTO_EVERY_CACHE, _OF_DATA)]
    builder.call(instruction, [builder.inttoptr(address, pointer), *options])
