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

S common_dtype(const Pointwise& kernel, ArrayRef<Argument> arguments) {
  cpu::ResultType result;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_operand(kernel.roles[i])) continue;
    arguments[i].tensor ? result.add(*arguments[i].tensor) : result.add(arguments[i].value);
  }
  const S common = result.get();
  return kernel.is_int_to_float && cpu::is_integer_or_bool(common) ? S::Float : common;
}

const LineProgram* program_for(const Pointwise& kernel, S common) {
  const Pointwise::Case* each = kernel.cases;
  while (each->dtypes && !(each->dtypes >> static_cast<int>(common) & 1)) ++each;
  return each->program;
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
  if (!argument.tensor) {
    put_scalar(input.block, input.held, argument.value);
  } else if (input.stored == input.held) {
    __builtin_memcpy(input.block, argument.tensor->const_data_ptr(), element_size(input.held));
  } else {
    sweep.convert(input.stored, argument.tensor->const_data_ptr(), 1, input.held, input.block, 1,
                  1);
  }
  // As in PyTorch, x * 1e5 works for Half, and yet Half(0.1) equals 0.1.
  const bool keeps_precision =
      cpu::is_floating(sweep.common) && sweep.result != S::Bool && !kernel.rounds_scalars;
  if (input.is_rounded && !keeps_precision) {
    alignas(16) char spare[16];
    round_run(sweep, sweep.common, input.held, input.block, 1, spare);
  }
  repeat_first(input.block, element_size(input.held), 1, sweep.program->block);
}

bool lies_as(const Tensor& input, const Tensor& out) {
  return input.sizes() == out.sizes() &&
         (input.dim_order() == out.dim_order() || input.has_layout(out.dim_order()));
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

bool plan_tensor(KernelContext& context, Input& input, const Argument& argument,
                 const Tensor& out) {
  Tensor tensor = *argument.tensor;
  if (argument.whole == argument.tensor && lies_as(tensor, out)) {
    input.walk = Walk::dense;
  } else {
    plan_strides(input, argument, out);
  }
  const bool is_in_place = input.walk == Walk::dense && address_of(tensor) == address_of(out) &&
                           tensor.element_size() == out.element_size();
  if (!is_in_place && !keep_apart(context, tensor, out)) return false;
  input.data = tensor.const_data_ptr<char>();
  return true;
}

bool resize_to_broadcast(KernelContext& context, ArrayRef<Argument> arguments, const Tensor& out) {
  bool has_shape = true;
  for (const Argument& argument : arguments) {
    has_shape = has_shape && (!argument.tensor || argument.tensor->sizes() == out.sizes());
  }
  if (has_shape) return true;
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
    if (!tensor && !check_scalar(context, role, arguments[i].value, common)) return false;
  }
  return true;
}

void run_in_parts(KernelContext& context, const Sweep& sweep, ptrdiff_t total) {
  constexpr ptrdiff_t kPart = 1024;  // Whole blocks, and whole cache lines.
  Fault first_fault = 0;
  cpu::share_work(context, cpu::divide_up(total, kPart), kPart, [&](cpu::Range parts) {
    const Fault fault = run_sweep(sweep, parts.first * kPart, min(parts.last * kPart, total));
    if (fault) claim(first_fault, fault);
  });
  if (first_fault) refuse(context, sweep.program->faults[first_fault - 1]);
}

}  // namespace

void map(KernelContext& context, const Pointwise& kernel, std::initializer_list<Argument> list,
         const Tensor& out) {
  const ArrayRef<Argument> arguments(list.begin(), list.size());
  Sweep sweep;
  sweep.convert = kernel.convert;
  sweep.input_count = static_cast<int>(arguments.size());
  sweep.out_dtype = out.dtype();
  if (!choose_dtypes(context, kernel, arguments, sweep)) return;
  if (!resize_to_broadcast(context, arguments, out)) return;
  const ptrdiff_t total = out.numel();
  if (total == 0) return;

  sweep.out = out.mutable_data_ptr<char>();
  bool is_strided = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Input& input = sweep.inputs[i];
    if (!arguments[i].tensor || arguments[i].tensor->numel() == 1) {
      plan_single(kernel, sweep, input, arguments[i]);
    } else if (!plan_tensor(context, input, arguments[i], out)) {
      return;
    }
    is_strided |= input.walk == Walk::strided;
  }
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
