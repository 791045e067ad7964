// Programs see only contiguous lines. An input that lies as the output does is passed as it is; any
// other is gathered, a short line at a time, into a buffer on the stack.
#include "tile/pointwise.h"

namespace edgekern::tile {
namespace {

// One program's share: enough to pay for waking a thread.
constexpr ptrdiff_t kElementsPerProgram = 1 << 16;
constexpr size_t kBufferBytes = 1024;
// A contiguous run of an input that is at least this long is not worth a copy.
constexpr ptrdiff_t kLongRun = 64;

bool broadcast_into(Ints& shape, const Tensor& input) {
  while (shape.size < input.dim()) shape = concatenate({1, {1}}, shape);
  int64_t* size = shape.values + shape.size - input.dim();
  for (const SizesType own : input.sizes()) {
    if (*size == 1) *size = own;
    if (*size++ != own && own != 1) return false;
  }
  return true;
}

void plan_walk(MapInput& input, const Tensor& out) {
  const Strides from = input.tensor.strides(), to = out.strides();
  const size_t missing = to.size() - from.size();
  for (size_t dim = 0; dim < to.size(); ++dim) {
    const bool repeats = dim < missing || input.tensor.sizes()[dim - missing] == 1;
    input.loops.add({out.sizes()[dim], repeats ? 0 : from[dim - missing], to[dim]});
  }
  input.loops.merge();
}

bool is_same_memory(const Tensor& input, const Tensor& out) {
  return address_of(input) == address_of(out) && input.element_size() == out.element_size() &&
         input.sizes() == out.sizes() && input.has_layout(out.dim_order());
}

// The elements of an input from one of the output's on, to the end of the innermost loop.
struct Run {
  Address start;
  ptrdiff_t count, stride;
};

Run run_at(const MapInput& input, ptrdiff_t position) {
  const cpu::LoopNest& loops = input.loops;
  if (loops.depth() == 0) return {address_of(input.tensor), 1, 1};
  const cpu::Loop& inner = loops[loops.depth() - 1];
  ptrdiff_t offset = 0, index = position;
  for (int level = 0; level < loops.depth() - 1; ++level) {
    offset += index / loops[level].to_stride * loops[level].from_stride;
    index %= loops[level].to_stride;
  }
  const auto elements = static_cast<size_t>(offset + index * inner.from_stride);
  return {address_of(input.tensor) + elements * input.tensor.element_size(), inner.size - index,
          inner.from_stride};
}

template <ptrdiff_t Bytes>
void copy_run(const Run& run, char* to) {
  const char* const from = reinterpret_cast<const char*>(run.start);
  for (ptrdiff_t i = 0; i < run.count; ++i) {
    __builtin_memcpy(to + i * Bytes, from + i * run.stride * Bytes, Bytes);
  }
}

void gather(const MapInput& input, ptrdiff_t position, ptrdiff_t count, char* to) {
  const auto bytes = static_cast<ptrdiff_t>(input.tensor.element_size());
  const auto copy = bytes == 1   ? copy_run<1>
                    : bytes == 2 ? copy_run<2>
                    : bytes == 4 ? copy_run<4>
                                 : copy_run<8>;
  for (ptrdiff_t done = 0; done < count;) {
    Run run = run_at(input, position + done);
    run.count = min(run.count, count - done);
    copy(run, to + done * bytes);
    done += run.count;
  }
}

// The longest line that starts at `position` and has at most `count` elements.
Line line_at(const Tensor& out, ArrayRef<MapInput> inputs, ptrdiff_t position, ptrdiff_t count,
             char* buffer) {
  Line line{address_of(out) + static_cast<size_t>(position) * out.element_size(), 0, {}};
  bool is_gathered[kMaxMapInputs];
  size_t gathered_bytes = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Run run = run_at(inputs[i], position);
    line.inputs[i] = run.start;
    is_gathered[i] = run.stride != 1 || run.count < min(count, kLongRun);
    if (is_gathered[i]) {
      gathered_bytes += inputs[i].tensor.element_size();
    } else {
      count = min(count, run.count);
    }
  }
  // A multiple of 16 elements keeps every input's part of the buffer aligned.
  const size_t room = gathered_bytes ? kBufferBytes / gathered_bytes / 16 * 16 : 0;
  if (room) count = min(count, static_cast<ptrdiff_t>(room));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_gathered[i]) continue;
    gather(inputs[i], position, count, buffer);
    line.inputs[i] = reinterpret_cast<Address>(buffer);
    buffer += room * inputs[i].tensor.element_size();
  }
  line.count = static_cast<int32_t>(count);
  return line;
}

}  // namespace

bool map_lines(KernelContext& context, const Kernel& kernel, const Tensor& out, MapInput* inputs,
               size_t input_count, RunLine run, const void* state) {
  Ints shape{};
  for (size_t i = 0; i < input_count; ++i) {
    EDGEKERN_CHECK(context, broadcast_into(shape, inputs[i].tensor), InvalidArgument, false,
                   "the shapes of the inputs do not broadcast");
  }
  const char* const misfit = EDGEKERN_MESSAGE("an output cannot take the shape of the result");
  if (!resize(context, out, shape, misfit)) return false;
  const ptrdiff_t total = out.numel();
  if (total == 0) return true;

  for (size_t i = 0; i < input_count; ++i) {
    Tensor& tensor = inputs[i].tensor;
    if (!is_same_memory(tensor, out) && !keep_apart(context, tensor, out)) return false;
    plan_walk(inputs[i], out);
  }
  const auto programs = static_cast<int32_t>(cpu::divide_up(total, kElementsPerProgram));
  return launch(context, kernel, {programs, 1, 1}, [&](const Program& program) {
    alignas(16) char buffer[kBufferBytes];
    ptrdiff_t position = program.id[0] * kElementsPerProgram;
    const ptrdiff_t end = position + min(total - position, kElementsPerProgram);
    while (position < end) {
      const Line line = line_at(out, {inputs, input_count}, position, end - position, buffer);
      if (const Fault fault = run(state, program, line)) return fault;
      position += line.count;
    }
    return Fault{0};
  });
}

}  // namespace edgekern::tile
