"""The sums over one mean-shift window, written as vector instructions.

A window's rows are too short for numba to vectorise. LLVM maps these vectors onto whatever the processor has.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSED = ("contract",)


@intrinsic  # type: ignore[untyped-decorator]
def strip_sums(_: Any, planes: Any, start: Any, rows: Any, point: Any, squared_radii: Any) -> Any:
    """Count the pixels of a strip that lie in the window, and add up their offsets from its centre.

    `planes` is float32, height x 3 x width. The strip is `LANES` wide and `rows` high, from the flat index `start`.
    `point` is the centre's x, y, L, u and v, with x and y relative to the strip's corner. `squared_radii` are the
    spatial one and that of colour. The result is the five sums, then the count.
    """
    point, squared_radii = types.UniTuple(types.float32, 5), types.UniTuple(types.float32, 2)
    return types.UniTuple(types.float32, 6)(planes, types.intp, types.intp, point, squared_radii), _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    planes, start, rows, point, squared_radii = arguments
    planes = context.make_array(signature.args[0])(context, builder, planes)
    width = builder.extract_value(planes.shape, 2)
    zero, one = ir.Constant(_VECTOR, [0.0] * LANES), ir.Constant(_VECTOR, [1.0] * LANES)
    x, y, *colour = (_repeat(builder, value) for value in cgutils.unpack_tuple(builder, point))
    spatial, tonal = (_repeat(builder, value) for value in cgutils.unpack_tuple(builder, squared_radii))
    dx = builder.fsub(ir.Constant(_VECTOR, [float(lane) for lane in range(LANES)]), x)
    room = builder.fsub(spatial, builder.fmul(dx, dx))
    next_dy = cgutils.alloca_once_value(builder, builder.fneg(y))
    totals = [cgutils.alloca_once_value(builder, zero) for _ in range(5)]

    def add_product(total: Any, a: Any, b: Any) -> Any:
        return builder.fadd(total, builder.fmul(a, b, flags=_FUSED), flags=_FUSED)

    with cgutils.for_range(builder, rows) as row:
        dy = builder.load(next_dy)
        builder.store(builder.fadd(dy, one), next_dy)
        offsets, distance = [], zero
        for channel, centre in enumerate(colour):
            line = builder.add(builder.mul(row.index, width.type(3)), width.type(channel))
            address = builder.gep(planes.data, [builder.add(start, builder.mul(line, width))])
            values = builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4, typ=_VECTOR)
            offsets.append(builder.fsub(values, centre))
            distance = add_product(distance, offsets[-1], offsets[-1])
        near, alike = (
            builder.fcmp_ordered("<=", builder.fmul(dy, dy), room),
            builder.fcmp_ordered("<=", distance, tonal),
        )
        inside = builder.select(builder.and_(near, alike), one, zero)
        for total, term in zip(totals, (dy, *offsets, one), strict=True):
            builder.store(add_product(builder.load(total), inside, term), total)
    sums = [builder.load(total) for total in totals]
    sums.insert(0, builder.fmul(sums[-1], dx))
    return context.make_tuple(builder, signature.return_type, [_add_lanes(builder, vector) for vector in sums])


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes))


def _repeat(builder: Any, value: Any) -> Any:
    return _shuffle(builder, builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0)), [0] * LANES)


def _add_lanes(builder: Any, vector: Any) -> Any:
    for step in (4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ step for lane in range(LANES)]))
    return builder.extract_element(vector, ir.IntType(32)(0))
