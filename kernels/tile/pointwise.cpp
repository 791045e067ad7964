// Checks a pointwise call and plans it. tile/sweep.h carries the plan out.
#include "tile/pointwise.h"

#include "cpu/checks.h"
#include "cpu/resources.h"
#include "cpu/shape.h"
#include "tile/grid.h"
#include "tile/sweep.h"

namespace edgekern::tile {
namespace {

using S = ScalarType;

bool is_operand(Role role) { return role <= Role::bound; }

S promote(const Role* roles, ArrayRef<Argument> arguments) {
  cpu::ResultType result;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_operand(roles[i])) continue;
    arguments[i].tensor ? result.add(*arguments[i].tensor) : result.add(arguments[i].value);
  }
  return result.get();
}

// Mostly, the tensors agree, and no Scalar is of a higher class.
S common_dtype(const Pointwise& kernel, ArrayRef<Argument> arguments) {
  S common = S::Bool;
  bool is_first = true, agree = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments.data()[i];
    if (!is_operand(kernel.roles[i]) || !argument.tensor) continue;
    agree &= is_first || argument.tensor->dtype() == common;
    common = argument.tensor->dtype(), is_first = false;
  }
  for (size_t i = 0; cpu::is_integer_or_bool(common) && i < arguments.size(); ++i) {
    const Argument& argument = arguments.data()[i];
    if (!is_operand(kernel.roles[i]) || argument.tensor) continue;
    agree &= argument.value.isBoolean() || (common != S::Bool && argument.value.isIntegral(false));
  }
  if (!agree)
    common = kernel.mixed ? kernel.mixed->promote(kernel.roles, arguments) : cpu::kNoCommonDtype;
  return kernel.is_int_to_float && cpu::is_integer_or_bool(common) ? S::Float : common;
}

// The dtype that the program reads an input in.
S held_dtype(Role role, S compute) {
  if (is_operand(role)) return compute;
  if (role == Role::condition) return S::Bool;
  if (role == Role::integer) return S::Long;
  const S part = cpu::real_dtype(compute);
  return role == Role::real && part != S::Double ? S::Float : part;
}

template <typename T>
void put(char* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Unlike cpu::write_scalar, this does not link the whole converting path.
void put_scalar(char* to, S held, const Scalar& value) {
  const S part = cpu::real_dtype(held);
  if (part == S::Float) return put(to, cpu::Complex<float>{value.to<float>(), 0});
  if (part == S::Double) return put(to, cpu::Complex<double>{value.to<double>(), 0});
  if (held == S::Bool) return put(to, value.to<bool>());
  const auto bits = held == S::UInt64 ? value.to<uint64_t>() : value.to<int64_t>();
  if (element_size(held) == 1) return put(to, static_cast<uint8_t>(bits));
  held == S::Int ? put(to, static_cast<uint32_t>(bits)) : put(to, bits);
}

bool check_scalar(KernelContext& context, Role role, const Scalar& value, S common) {
  if (role == Role::operand || role > Role::alpha || !cpu::is_integer_or_bool(common)) return true;
  EDGEKERN_CHECK(context, role != Role::alpha || !value.isFloatingPoint(), InvalidArgument, false,
                 "'alpha' must be an integer for integer tensors");
  const bool becomes_zero = __builtin_fabs(value.to<double>()) < 1;
  EDGEKERN_CHECK(context, becomes_zero || cpu::scalar_fits(common, value), InvalidArgument, false,
                 "a Scalar does not fit in the dtype of the tensors");
  return true;
}

void plan_single(const Pointwise& kernel, const Sweep& sweep, Input& input,
                 const Argument& argument) {
  input.walk = Walk::single;
  const char* const element =
      argument.tensor ? argument.tensor->const_data_ptr<char>() : input.block;
  if (!input.is_converted()) return fill_block(input.block, element, input.held);
  if (argument.tensor)
    sweep.mixed->convert(input.stored, element, 1, input.held, input.block, 1, 1);
  // As in PyTorch, x * 1e5 works for Half, and yet Half(0.1) equals 0.1.
  const bool keeps_precision =
      cpu::is_floating(sweep.common) && sweep.result != S::Bool && !kernel.rounds_scalars;
  if (input.is_rounded && !keeps_precision) {
    alignas(16) char spare[16];
    round_run(sweep, sweep.common, input.held, input.block, 1, spare);
  }
  fill_block(input.block, input.block, input.held);
}

// For a tensor that broadcasts to `out` and has as many elements.
bool lies_as(const Tensor& tensor, const Tensor& out) {
  if (tensor.dim_order() == out.dim_order()) return true;
  return tensor.dim() < out.dim() ? tensor.is_contiguous() && out.is_contiguous()
                                  : tensor.has_layout(out.dim_order());
}

void plan_strides(Input& input, const Argument& argument, const Tensor& out) {
  const Strides strides = argument.whole->strides();
  const ptrdiff_t missing = out.dim() - argument.tensor->dim();
  ptrdiff_t* next = input.strides;
  for (const DimOrderType dim : out.dim_order()) {
    const ptrdiff_t own = dim - missing;
    *next++ = own < 0 || argument.tensor->size(own) == 1 ? 0 : strides[static_cast<size_t>(own)];
  }
  input.walk = Walk::strided;
}

bool plan_tensor(KernelContext& context, Input& input, const Argument& argument, ptrdiff_t count,
                 const Tensor& out, ptrdiff_t total) {
  const Tensor& tensor = *argument.tensor;
  input.data = tensor.const_data_ptr<char>();
  input.walk = Walk::dense;
  if (count != total || argument.whole != &tensor || !lies_as(tensor, out))
    plan_strides(input, argument, out);

  const Address from = address_of(tensor), to = address_of(out);
  const size_t bytes = static_cast<size_t>(count) * tensor.element_size();
  const size_t out_bytes = static_cast<size_t>(total) * out.element_size();
  const bool is_in_place = input.walk == Walk::dense && from == to && bytes == out_bytes;
  if (is_in_place || from + bytes <= to || to + out_bytes <= from) return true;
  Tensor copy = tensor;
  if (!keep_apart(context, copy, out)) return false;
  input.data = copy.const_data_ptr<char>();
  return true;
}

bool resize_to_broadcast(KernelContext& context, ArrayRef<Argument> arguments, const Tensor& out) {
  if constexpr (!cpu::kForSize) {
    bool is_reached = false, all_fit = true;
    for (const Argument& argument : arguments) {
      if (!argument.tensor) continue;
      const bool is_same = argument.tensor->sizes() == out.sizes();
      is_reached |= is_same;
      all_fit &= is_same || cpu::broadcasts_to(argument.tensor->sizes(), out.sizes());
    }
    if (is_reached && all_fit) return true;
  }
  cpu::Shape shape;
  for (const Argument& argument : arguments) {
    if (argument.tensor) shape.broadcast(argument.tensor->sizes());
  }
  EDGEKERN_CHECK(context, shape.ok(), InvalidArgument, false,
                 "the shapes of the inputs do not broadcast");
  return cpu::resize_output(context, out, shape);
}

bool choose_dtypes(KernelContext& context, const Pointwise& kernel, ArrayRef<Argument> arguments,
                   Sweep& sweep) {
  const S common = sweep.common = common_dtype(kernel, arguments);
  const LineProgram* const program = sweep.program = program_for(kernel, common);
  EDGEKERN_CHECK(context, program, InvalidType, false,
                 "the kernel was not built for the dtype that its operands promote to");
  sweep.result = program->result == program->compute ? common
                 : program->result == S::Bool        ? S::Bool
                                                     : cpu::real_dtype(common);
  EDGEKERN_CHECK(context, cpu::can_cast(sweep.result, sweep.out_dtype), InvalidType, false,
                 "the dtype of the output cannot hold the result");
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Role role = kernel.roles[i];
    Input& input = sweep.inputs[i];
    const Tensor* const tensor = arguments[i].tensor;
    input.held = held_dtype(role, program->compute);
    input.stored = tensor ? tensor->dtype() : input.held;
    input.is_rounded = role <= Role::alpha && common != program->compute && input.stored != common;
    if (!tensor && !kernel.take_scalar(context, sweep, i, role, arguments[i].value)) return false;
  }
  return true;
}

bool is_twin(const Tensor& tensor, const Tensor& out) {
  if (tensor.dim() != out.dim()) return false;
  const DimOrderType *own = tensor.dim_order().data(), *wanted = out.dim_order().data();
  for (ptrdiff_t i = 0; i < out.dim(); ++i) {
    if (tensor.sizes().data()[i] != out.sizes().data()[i] || own[i] != wanted[i]) return false;
  }
  return true;
}

// In the usual call, every tensor has the program's dtype, and is one element or the output's twin.
// Nothing is then promoted, resized or strided. Gives the number of elements, or 0 for other calls.
ptrdiff_t plan_usual(const Pointwise& kernel, ArrayRef<Argument> arguments, const Tensor& out,
                     Sweep& sweep) {
  const S dtype = out.dtype();
  const LineProgram* const program = program_for(kernel, dtype);
  if (!program || program->compute != dtype || program->result != dtype) return 0;
  const ptrdiff_t total = out.numel();
  if (total == 0) return 0;
  const Address bytes = static_cast<size_t>(total) * out.element_size();
  bool has_twin = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments.data()[i];
    const Tensor* const tensor = argument.tensor;
    const bool decides = is_operand(kernel.roles[i]);
    if (!tensor) {
      if (decides && cpu::class_of(cpu::held_dtype(argument.value)) > cpu::class_of(dtype))
        return 0;
      continue;
    }
    if (!decides || tensor->dtype() != dtype || argument.whole != tensor) return 0;
    const bool is_whole = is_twin(*tensor, out);
    has_twin |= is_whole;
    Input& input = sweep.inputs[i];
    input.held = dtype;
    if (is_whole && total > 1) {
      const Address gap = address_of(*tensor) - address_of(out);
      if (gap != 0 && (gap < bytes || 0 - gap < bytes)) return 0;
      input.walk = Walk::dense, input.data = tensor->const_data_ptr<char>();
    } else if (is_whole || (tensor->dim() <= out.dim() && tensor->numel() == 1)) {
      input.walk = Walk::single;
      fill_block(input.block, tensor->const_data_ptr<char>(), dtype);
    } else {
      return 0;
    }
  }
  sweep.program = program, sweep.common = dtype;
  sweep.out = out.mutable_data_ptr<char>(), sweep.is_plain = true;
  return has_twin ? total : 0;
}

bool take_usual_scalars(KernelContext& context, const Pointwise& kernel,
                        ArrayRef<Argument> arguments, Sweep& sweep) {
  for (size_t i = 0; kernel.take_scalar && i < arguments.size(); ++i) {
    const Argument& argument = arguments.data()[i];
    if (argument.tensor) continue;
    const Role role = kernel.roles[i];
    Input& input = sweep.inputs[i];
    input.walk = Walk::single, input.held = held_dtype(role, sweep.common);
    if (!kernel.take_scalar(context, sweep, i, role, argument.value)) return false;
    if (is_operand(role)) fill_block(input.block, input.block, input.held);
  }
  return true;
}

void run_in_parts(KernelContext& context, const Sweep& sweep, ptrdiff_t total) {
  constexpr ptrdiff_t kPart = 1024;  // Whole blocks, and whole cache lines.
  Fault first_fault = 0;
  if (!cpu::kForSize && total <= kPart) {
    first_fault = run_sweep(sweep, 0, total);
  } else {
    cpu::share_work(context, cpu::divide_up(total, kPart), kPart, [&](cpu::Range parts) {
      const Fault fault = run_sweep(sweep, parts.first * kPart, min(parts.last * kPart, total));
      if (fault) claim(first_fault, fault);
    });
  }
  if (first_fault) refuse(context, sweep.program->faults[first_fault - 1]);
}

}  // namespace

const MixedDtypes kMixedDtypes{promote, cpu::convert_run};

bool take_scalar(KernelContext& context, Sweep& sweep, size_t index, Role role,
                 const Scalar& value) {
  if (!check_scalar(context, role, value, sweep.common)) return false;
  put_scalar(sweep.inputs[index].block, sweep.inputs[index].held, value);
  return true;
}

void map(KernelContext& context, const Pointwise& kernel, std::initializer_list<Argument> list,
         const Tensor& out) {
  const ArrayRef<Argument> arguments(list.begin(), list.size());
  Sweep sweep;
  sweep.mixed = kernel.mixed;
  sweep.input_count = static_cast<int>(arguments.size());
  sweep.out_dtype = out.dtype();
  if (const ptrdiff_t total = cpu::kForSize ? 0 : plan_usual(kernel, arguments, out, sweep)) {
    if (take_usual_scalars(context, kernel, arguments, sweep)) run_in_parts(context, sweep, total);
    return;
  }
  if (!choose_dtypes(context, kernel, arguments, sweep)) return;
  if (!resize_to_broadcast(context, arguments, out)) return;
  const ptrdiff_t total = out.numel();
  if (total == 0) return;

  sweep.out = out.mutable_data_ptr<char>();
  bool is_strided = false;
  bool converts = sweep.program->result != sweep.result || sweep.result != sweep.out_dtype;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Input& input = sweep.inputs[i];
    const Argument& argument = arguments.data()[i];
    const ptrdiff_t count = argument.tensor ? argument.tensor->numel() : 1;
    if (count == 1) {
      plan_single(kernel, sweep, input, argument);
      continue;
    }
    if (!plan_tensor(context, input, argument, count, out, total)) return;
    is_strided |= input.walk == Walk::strided;
    converts |= input.is_converted();
  }
  sweep.is_plain = !is_strided && !converts;
  if (is_strided) merge_loops(sweep, out);
  run_in_parts(context, sweep, total);
}

void map_halves(KernelContext& context, const Pointwise& kernel, Tensor whole, int64_t dim,
                const Tensor& out) {
  const ptrdiff_t axis = whole.dim() > 0 ? cpu::wrap_dim(dim, whole.dim()) : -1;
  EDGEKERN_CHECK(context, axis >= 0, InvalidArgument, , "the dimension is out of range");
  EDGEKERN_CHECK(context, whole.size(axis) % 2 == 0, InvalidArgument, ,
                 "the dimension to halve must have an even size");
  cpu::Shape shape(whole.sizes());
  shape.set(axis, whole.size(axis) / 2);
  if (!cpu::resize_output(context, out, shape) || !keep_apart(context, whole, out)) return;

  const ptrdiff_t gap = out.numel() ? shape[axis] * whole.strides()[static_cast<size_t>(axis)] : 0;
  const Tensor first(whole.dtype(), whole.const_data_ptr(), shape.sizes());
  const Tensor second(whole.dtype(), cpu::element_at(whole, gap), shape.sizes());
  map(context, kernel, {{first, whole}, {second, whole}}, out);
}

}  // namespace edgekern::tile
