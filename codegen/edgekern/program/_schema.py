"""The tables of ExecuTorch's `program.fbs` and `flat_tensor.fbs`, as of version 1.6.

Each field is `name:type`, in slot order. The type is a `struct` code for a number or a vector of
numbers, `s` for a string, or the name of a table or union. A union takes two slots, tag first.
Every default is zero. Fields that a later version appends are skipped, as the runtime skips them.
"""

_TABLES = {
    "Program": """version:I execution_plan:ExecutionPlan constant_buffer:Buffer
        backend_delegate_data:BackendDelegateInlineData segments:DataSegment
        constant_segment:SubsegmentOffsets mutable_data_segments:SubsegmentOffsets
        named_data:NamedData""",
    "FlatTensor": "version:I segments:DataSegment named_data:NamedTensorData",
    "Buffer": "storage:B",
    "BackendDelegateInlineData": "data:B",
    "DataSegment": "offset:Q size:Q",
    "SubsegmentOffsets": "segment_index:I offsets:Q",
    "NamedData": "key:s segment_index:I",
    "NamedTensorData": "key:s segment_index:I tensor_layout:TensorLayout",
    "TensorLayout": "scalar_type:b sizes:i dim_order:B",
    "ExecutionPlan": """name:s container_meta_type:ContainerMetadata values:EValue inputs:i
        outputs:i chains:Chain operators:Operator delegates:BackendDelegate
        non_const_buffer_sizes:q non_const_buffer_device:NonConstBufferDevice""",
    "ContainerMetadata": "encoded_inp_str:s encoded_out_str:s",
    "NonConstBufferDevice": "buffer_idx:i device_type:b device_index:b",
    "Operator": "name:s overload:s",
    "BackendDelegate": "id:s processed:BackendDelegateDataReference compile_specs:CompileSpec",
    "BackendDelegateDataReference": "location:b index:I",
    "CompileSpec": "key:s value:B",
    "EValue": "val_type:B val:KernelTypes",
    "Null": "",
    "Int": "int_val:q",
    "Bool": "bool_val:?",
    "Double": "double_val:d",
    "String": "string_val:s",
    "IntList": "items:q",
    "DoubleList": "items:d",
    "BoolList": "items:?",
    "TensorList": "items:i",
    "OptionalTensorList": "items:i",
    "Tensor": """scalar_type:b storage_offset:i sizes:i dim_order:B requires_grad:?
        data_buffer_idx:I allocation_info:AllocationDetails layout:b shape_dynamism:b
        extra_tensor_info:ExtraTensorInfo""",
    "AllocationDetails": "memory_id:I memory_offset_low:I memory_offset_high:I",
    "ExtraTensorInfo": """mutable_data_segments_idx:Q fully_qualified_name:s location:b
        device_type:b device_index:b""",
    "Chain": "inputs:i outputs:i instructions:Instruction stacktrace:FrameList",
    "FrameList": "items:Frame",
    "Frame": "filename:s lineno:i name:s context:s",
    "Instruction": "instr_args_type:B instr_args:InstructionArguments",
    "KernelCall": "op_index:i args:i",
    "DelegateCall": "delegate_index:i args:i scratch:DelegateScratch",
    "DelegateScratch": "allocation:AllocationDetails size:Q",
    "MoveCall": "move_from:i move_to:i",
    "JumpFalseCall": "cond_value_index:i destination_instruction:i",
    "FreeCall": "value_index:i",
}

# Members in tag order, from 1.
_UNIONS = {
    "KernelTypes": """Null Int Bool Double Tensor String IntList DoubleList BoolList TensorList
        OptionalTensorList""",
    "InstructionArguments": "KernelCall DelegateCall MoveCall JumpFalseCall FreeCall",
}


def _slots(fields: str) -> dict[str, tuple[int, str]]:
    pairs = (field.split(":") for field in fields.split())
    return {name: (slot, kind) for slot, (name, kind) in enumerate(pairs)}


TABLES = {name: _slots(fields) for name, fields in _TABLES.items()}
UNIONS = {name: dict(enumerate(members.split(), 1)) for name, members in _UNIONS.items()}
