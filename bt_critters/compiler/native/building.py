"""LLVM's types, and an IR builder with the few idioms that this package repeats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

from llvmlite import ir

BIT, BYTE, HALF, WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64))
DOUBLE, POINTER, VOID = ir.DoubleType(), ir.PointerType(), ir.VoidType()
NULL = ir.Constant(POINTER, None)

Number: TypeAlias = ir.Value | int


def word(number: Number) -> ir.Value:
    return WORD(int(number)) if isinstance(number, int) else number


def call_named(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call one of LLVM's intrinsics, or a function of the C library."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(result, [it.type for it in arguments]), name)
        if not name.startswith("llvm."):
            # LLVM's own version of, say, pow(x, 2) may differ from Python's in the last digit.
            function.attributes.add("nobuiltin")
    return builder.call(function, arguments)


def prefetch(builder: ir.IRBuilder, pointer: ir.Value, for_writing: bool) -> None:
    """Have the processor start loading the data at `pointer`. Any address is safe."""
    call_named(builder, "llvm.prefetch.p0", VOID, pointer, HALF(int(for_writing)), HALF(3), HALF(1))


class Builder(ir.IRBuilder):  # type: ignore[misc]
    """Writes a new function. Its `entry` block runs first, and stays open for what is needed throughout."""

    def __init__(self, module: ir.Module, name: str, result: ir.Type, parameters: Sequence[ir.Type]) -> None:
        function = ir.Function(module, ir.FunctionType(result, parameters), name)
        function.attributes.add("nounwind")
        self.entry = function.append_basic_block()
        super().__init__(self.entry)
        self._texts: dict[str, ir.Value] = {}
        self.branch(body := self.new_block())
        self.position_at_end(body)

    def new_block(self) -> ir.Block:
        return self.function.append_basic_block()

    def in_entry(self) -> AbstractContextManager[None]:
        return nullcontext() if self.block is self.entry else self.goto_block(self.entry)

    def at(self, pointer: ir.Value, index: Number, item: ir.Type = BYTE) -> ir.Value:
        """The address of `pointer[index]`."""
        if isinstance(index, int) and not index:
            return pointer
        return self.gep(pointer, [word(index)], source_etype=item)

    def read(self, pointer: ir.Value, index: Number = 0, item: ir.Type = WORD) -> ir.Value:
        return self.load(self.at(pointer, index, item), typ=item)

    def read_pointer(self, words: ir.Value, index: Number) -> ir.Value:
        return self.load(self.at(words, index, WORD), typ=POINTER)

    def write(self, pointer: ir.Value, index: Number, value: Number) -> None:
        value = word(value)
        self.store(value, self.at(pointer, index, value.type))

    def variable(self, of_type: ir.Type, count: int | None = None) -> ir.Value:
        """The address of a place on the stack, which lasts for the whole function."""
        with self.in_entry():
            place = self.alloca(of_type, count)
        place.type, place.allocated_type = POINTER, of_type
        return place

    def test(self, left: ir.Value, comparison: str, right: Number) -> ir.Value:
        """Compare whole numbers, as signed."""
        return self.icmp_signed(comparison, left, left.type(int(right)) if isinstance(right, int) else right)

    def leave_if(self, condition: ir.Value, target: ir.Block) -> None:
        self.cbranch(condition, target, onward := self.new_block())
        self.position_at_end(onward)

    def return_if(self, condition: ir.Value, result: Number) -> None:
        with self.if_then(condition):
            self.ret(word(result))

    @contextmanager
    def looping(self) -> Iterator[ir.Block]:
        """Repeat the code in this block. Gives the place after it, for `leave_if`."""
        top, done = self.new_block(), self.new_block()
        self.branch(top)
        self.position_at_end(top)
        yield done
        self.branch(top)
        self.position_at_end(done)

    @contextmanager
    def counting(self, first: Number, last: Number) -> Iterator[ir.Value]:
        """`for number in range(first, last)`."""
        counter = self.variable(WORD)
        self.write(counter, 0, first)
        with self.looping() as done:
            number = self.read(counter)
            self.leave_if(self.test(number, ">=", last), done)
            yield number
            self.write(counter, 0, self.add(number, WORD(1)))

    def call_at(
        self, address: Number, result: ir.Type, arguments: Sequence[Number], fixed: int | None = None
    ) -> ir.Value:
        """Call the function at `address`. A variadic one has `fixed` parameters before its `...`."""
        values = list(map(word, arguments))
        prototype = ir.FunctionType(result, [it.type for it in values[:fixed]], var_arg=fixed is not None)
        if not isinstance(address, int):
            return self.call(self.inttoptr(address, prototype.as_pointer()), values)
        function = ir.FormattedConstant(POINTER, f"inttoptr (i64 {address} to ptr)")
        function.function_type = prototype
        return self.call(function, values)

    def text(self, text: str) -> ir.Value:
        """The address of a C string."""
        if text not in self._texts:
            self._texts[text] = self.constant_array(BYTE, bytearray(f"{text}\0".encode()))
        return self._texts[text]

    def constant_array(self, item: ir.Type, items: Sequence[object] | bytearray) -> ir.Value:
        """The address of read-only data."""
        of_type = ir.ArrayType(item, len(items))
        data = ir.GlobalVariable(self.module, of_type, self.module.get_unique_name("data"))
        data.initializer, data.global_constant, data.linkage = of_type(items), True, "private"
        return data.bitcast(POINTER)
