"""Real exports, read by us and by ExecuTorch's own deserializer."""

import struct

import pytest

from edgekern import program as ours
from edgekern.model import ScalarType
from edgekern.program import PRIM_OPS, read_bytes, read_data, read_program, tensor_bytes
from support.programs import CHANNELS_LAST


def kind_of(record):
    return type(record).__name__


def assert_same_tensor(program, tensor, theirs, their_file):
    assert (tensor.dtype, list(tensor.sizes)) == (theirs.scalar_type, theirs.sizes)
    assert list(tensor.dim_order) == list(theirs.dim_order)
    assert (tensor.dynamism, tensor.torch_layout) == (theirs.shape_dynamism, theirs.layout)
    assert tensor.requires_grad == theirs.requires_grad

    planned, extra = theirs.allocation_info, theirs.extra_tensor_info
    place = planned and ours.Allocation(planned.memory_id - 1, planned.memory_offset)
    assert tensor.allocation == place
    assert tensor.name == (extra.fully_qualified_name if extra else "")
    assert tensor.is_external == bool(extra and extra.location)
    device = (extra.device_type, extra.device_index) if extra else (0, 0)
    assert (tensor.device.type, tensor.device.index) == device

    if theirs.data_buffer_idx and not tensor.is_external:
        buffers = their_file.mutable_data if planned else their_file.program.constant_buffer
        stored = buffers[theirs.data_buffer_idx].storage
        assert tensor_bytes(program, tensor) == stored[: tensor.nbytes]
    else:
        assert tensor.data is None


def assert_same_value(value, theirs):
    match kind_of(theirs):
        case "Null":
            assert value is None
        case "Int" | "Bool" | "Double" | "String":
            (expected,) = vars(theirs).values()
            assert (type(value), value) == (type(expected), expected)
        case "DoubleList" | "BoolList":
            assert (kind_of(value), list(value.items)) == (kind_of(theirs), theirs.items)
        case _:
            indices = [-1 if index is None else index for index in value.indices]
            assert (kind_of(value), indices) == (kind_of(theirs), theirs.items)


def expected_argument(method, plan, index):
    if index == -1:
        return None
    theirs = plan.values[index].val
    if kind_of(theirs) in ("IntList", "TensorList", "OptionalTensorList"):
        return tuple(expected_argument(method, plan, item) for item in theirs.items)
    return tuple(theirs.items) if kind_of(theirs).endswith("List") else method.values[index]


def expected_instruction(method, plan, place, theirs):
    stack = tuple(getattr(theirs, "args", ()))
    arguments = tuple(expected_argument(method, plan, index) for index in stack)
    match kind_of(theirs):
        case "KernelCall":
            return ours.KernelCall(*place, method.operators[theirs.op_index], stack, arguments)
        case "DelegateCall":
            delegate = method.delegates[theirs.delegate_index]
            return ours.DelegateCall(*place, delegate, stack, arguments, ())
        case "MoveCall":
            return ours.Move(*place, theirs.move_from, theirs.move_to)
        case "JumpFalseCall":
            return ours.JumpIfFalse(*place, theirs.cond_value_index, theirs.destination_instruction)
    return ours.Free(*place, theirs.value_index)


def assert_same_chains(method, plan):
    for number, (chain, theirs) in enumerate(zip(method.chains, plan.chains, strict=True)):
        assert (list(chain.inputs), list(chain.outputs)) == (theirs.inputs, theirs.outputs)
        assert list(chain.instructions) == [
            expected_instruction(method, plan, (number, index), step.instr_args)
            for index, step in enumerate(theirs.instructions)
        ]
        assert list(chain.stack_traces) == [
            tuple(ours.Frame(f.filename, f.lineno, f.name, f.context) for f in trace.items)
            for trace in theirs.stacktrace or ()
        ]


def assert_same_method(program, method, plan, their_file):
    assert method.name == plan.name
    assert (list(method.inputs), list(method.outputs)) == (plan.inputs, plan.outputs)
    assert method.input_tree == plan.container_meta_type.encoded_inp_str
    assert method.output_tree == plan.container_meta_type.encoded_out_str
    assert [buffer.size for buffer in method.planned_buffers] == plan.non_const_buffer_sizes[1:]
    assert list(method.operators) == [f"{o.name}.{o.overload}".rstrip(".") for o in plan.operators]
    for index, (value, theirs) in enumerate(zip(method.values, plan.values, strict=True)):
        if kind_of(theirs.val) == "Tensor":
            assert value.index == index
            assert_same_tensor(program, value, theirs.val, their_file)
        else:
            assert_same_value(value, theirs.val)
    for delegate, theirs in zip(method.delegates, plan.delegates, strict=True):
        blob = their_file.program.backend_delegate_data[theirs.processed.index].data
        assert (delegate.backend, read_bytes(program, delegate.data)) == (theirs.id, blob)
        specs = [(key, read_bytes(program, value)) for key, value in delegate.compile_specs]
        assert specs == [(spec.key, spec.value) for spec in theirs.compile_specs]
    assert_same_chains(method, plan)


def test_every_field_matches_executorchs_deserializer(each_export):
    from executorch.exir._serialize._program import deserialize_pte_binary

    program, theirs = read_program(each_export), deserialize_pte_binary(each_export.read_bytes())

    assert (program.path, program.version) == (str(each_export), theirs.program.version)
    for method, plan in zip(program.methods, theirs.program.execution_plan, strict=True):
        assert_same_method(program, method, plan, theirs)
    store = theirs.named_data
    assert {key: read_bytes(program, entry.data) for key, entry in program.named_data.items()} == {
        key: bytes(store.buffers[entry.buffer_index])
        for key, entry in (store.pte_data.items() if store else ())
    }


def test_a_data_file_matches_executorchs_deserializer(exported_data):
    from executorch.extension.flat_tensor.serialize.serialize import FlatTensorSerializer

    data = read_data(exported_data)
    theirs = FlatTensorSerializer().deserialize(exported_data.read_bytes())

    assert [read_bytes(data, segment) for segment in data.segments] == theirs.buffers
    assert list(data.named_data) == list(theirs.named_data) == ["scale", "shift"]
    for key, entry in theirs.named_data.items():
        layout = entry.tensor_layout
        assert data.named_data[key] == ours.NamedData(
            data.segments[entry.buffer_index],
            ours.TensorLayout(layout.scalar_type, tuple(layout.sizes), tuple(layout.dim_order)),
        )


def stored_floats(program, data_files=()):
    """The contents of each stored tensor of three floats, with the tensor."""
    return {
        struct.unpack("<3f", tensor_bytes(program, value, data_files)): value
        for value in program.methods[0].values
        if isinstance(value, ours.Tensor) and value.has_contents
    }


def test_several_methods_with_their_layouts_and_constants(exported):
    methods = {method.name: method for method in read_program(exported("plain")).methods}

    (relu,) = methods["half"].kernel_calls()
    assert relu.operator == "aten::relu.out"
    assert [(t.dtype, t.dim_order) for t in relu.arguments] == [
        (ScalarType.Half, CHANNELS_LAST)
    ] * 3
    assert methods["facts"].values == (3, 0.5, True, "naïve")
    assert any(methods["half"].chains[0].stack_traces)
    calls = {call.operator: call.arguments for call in methods["forward"].kernel_calls()}
    absent, rows = calls["aten::index.Tensor_out"][1]
    assert (absent, rows.dtype) == (None, ScalarType.Long)
    *_, top, where, returned = calls["aten::max.dim_max"]
    assert returned == (top, where)


def test_constants_and_the_initial_value_of_a_mutable_buffer(exported):
    program = read_program(exported("stateful"))

    tensors = stored_floats(program)
    assert {floats: tensor.is_constant for floats, tensor in tensors.items()} == {
        (1, 2, 3): True,
        (4, 5, 6): True,
        (7, 8, 9): False,
    }
    assert tensors[7, 8, 9].name == "total"


def test_external_constants_come_from_the_data_file(exported, exported_data):
    tensors = stored_floats(read_program(exported("external")), [read_data(exported_data)])

    assert {t.name: floats for floats, t in tensors.items()} == {
        "scale": (1, 2, 3),
        "shift": (4, 5, 6),
    }


def test_cond_and_map_jump_both_ways(exported):
    (method,) = read_program(exported("control_flow")).methods

    jumps = [step for step in method.instructions() if isinstance(step, ours.JumpIfFalse)]
    assert {jump.destination > jump.index for jump in jumps} == {True, False}
    assert any(isinstance(step, ours.Move) for step in method.instructions())
    assert "executorch_prim::et_copy_index.tensor" in method.operators


def test_dynamic_shapes_keep_their_bound_and_use_prim_ops(exported):
    (method,) = read_program(exported("dynamic")).methods

    x = method.values[method.inputs[0]]
    assert (x.is_dynamic, x.sizes) == (True, (8, 3))
    assert set(method.operators) - PRIM_OPS == {"aten::relu.out", "aten::sin.out"}
    assert "aten::sym_size.int" in method.operators


def test_a_delegated_method_has_no_kernel_calls(exported):
    program = read_program(exported("delegated"))

    (method,) = program.methods
    assert [delegate.backend for delegate in method.delegates] == ["XnnpackBackend"]
    assert not list(method.kernel_calls())
    assert program.named_data


def test_records_are_frozen_and_hashable(exported):
    first, second = (read_program(exported("stateful")) for _ in range(2))

    assert len({first, second}) == 1
    with pytest.raises(AttributeError):
        first.methods[0].name = "other"
