// Programs see only whole blocks of neighbouring elements in their own dtype. What lies like that
// in memory is passed as it is. All else goes through a buffer on the stack, a short line at a
// time: short or strided runs, other dtypes, and the last few elements.
#include "tile/sweep.h"

#include "tile/planes.h"

namespace edgekern::tile {
namespace {

constexpr bool kIsSmallTarget = sizeof(void*) < 8;
constexpr size_t kBufferBytes = kIsSmallTarget ? 1536 : 12288;
constexpr ptrdiff_t kAlignment = kIsSmallTarget ? 16 : 64;
// A run that is at least this long is not worth a copy.
constexpr ptrdiff_t kLongRun = 96;
// A line that is at least this long is worth aligning.
constexpr int32_t kAlignedLine = 1024;
constexpr ptrdiff_t kLongestLine = 1 << 30;

RunLine active_path(const LineProgram& program) {
  return program.paths[program.paths[1] ? static_cast<int>(cpu::active_isa()) : 0];
}

// Makes a block of fewer elements. Lanes to spare repeat the first, so they fail no assertion that
// it passes.
Source padded(char* block, const char* elements, ptrdiff_t count, ScalarType dtype) {
  fill_block(block, elements, dtype);
  __builtin_memcpy(block, elements, static_cast<size_t>(count * size_of(dtype)));
  return {reinterpret_cast<Address>(block), 1};
}

// Points a line at a plain sweep's elements. Says whether the output is one of its inputs.
inline bool aim(Line& line, const Sweep& sweep, ptrdiff_t first, int32_t count) {
  line.out = reinterpret_cast<Address>(sweep.out + first * size_of(sweep.out_dtype));
  line.count = count;
  bool is_in_place = false;
  for (int i = 0; i < sweep.input_count; ++i) {
    const Input& input = sweep.inputs[i];
    const bool is_dense = input.walk == Walk::dense;
    const char* const data = is_dense ? input.data + first * size_of(input.held) : input.block;
    line.inputs[i] = {reinterpret_cast<Address>(data), is_dense};
    is_in_place |= line.inputs[i].data == line.out;
  }
  return is_in_place;
}

// Most calls need no buffers. A last block that is not whole goes back over some elements of the
// one before, or else is padded.
__attribute__((noinline)) Fault run_plain(const Sweep& sweep, ptrdiff_t first, int32_t count) {
  const RunLine run_line = active_path(*sweep.program);
  const int32_t block = sweep.program->block;
  const ptrdiff_t out_size = size_of(sweep.out_dtype);
  Line line;
  if (count >= kAlignedLine && !aim(line, sweep, first, block)) {
    // After a first block, go back to where no store straddles two cache lines.
    const Address boundary = min<Address>(block * out_size, kBlockBytes);
    if (const auto ahead = static_cast<int32_t>((0 - line.out) % boundary / out_size)) {
      if (const Fault fault = run_line(line)) return fault;
      first += ahead, count -= ahead;
    }
  }
  const int32_t whole = count & -block;
  if (whole) {
    const bool is_in_place = aim(line, sweep, first, whole);
    if (const Fault fault = run_line(line); fault || whole == count) return fault;
    if (!is_in_place) {
      aim(line, sweep, first + count - block, block);
      return run_line(line);
    }
  }
  alignas(16) char blocks[kMaxInputs][kBlockBytes], results[kBlockBytes];
  for (int i = 0; i < sweep.input_count; ++i) {
    const Input& input = sweep.inputs[i];
    line.inputs[i] = input.walk == Walk::dense
                         ? padded(blocks[i], input.data + (first + whole) * size_of(input.held),
                                  count - whole, input.held)
                         : Source{reinterpret_cast<Address>(input.block), 0};
  }
  line.out = reinterpret_cast<Address>(results), line.count = block;
  const Fault fault = run_line(line);
  __builtin_memcpy(sweep.out + (first + whole) * out_size, results,
                   static_cast<size_t>((count - whole) * out_size));
  return fault;
}

// One thread's share of a sweep.
class Sweeper {
 public:
  explicit Sweeper(const Sweep& sweep);
  Fault run(ptrdiff_t position, ptrdiff_t last);

 private:
  void share_memory();
  void tile(int index, ptrdiff_t count);
  ptrdiff_t place(int index, ptrdiff_t position, ptrdiff_t count);
  void fetch(int index, const char* from, ptrdiff_t position, ptrdiff_t count);
  void deliver(char* to, ptrdiff_t count);

  const Sweep& sweep_;
  const ptrdiff_t block_;
  // How many elements each buffer holds.
  ptrdiff_t capacity_;
  char *buffers_[kMaxInputs], *results_, *spare_;
  // For an input that repeats: how many elements, of whole periods and blocks, its buffer keeps.
  ptrdiff_t tiled_[kMaxInputs];
  // The line's elements in an input's own memory, if they are neighbours there, or all the same.
  const char* runs_[kMaxInputs];
  Line line_;
  alignas(kAlignment) char memory_[kBufferBytes];
};

Sweeper::Sweeper(const Sweep& sweep) : sweep_(sweep), block_(sweep.program->block) {
  share_memory();
}

void Sweeper::share_memory() {
  const ptrdiff_t result_size = size_of(sweep_.program->result);
  ptrdiff_t spare_size = size_of(sweep_.common), sizes = result_size;
  for (int i = 0; i < sweep_.input_count; ++i) {
    spare_size = max(spare_size, size_of(sweep_.inputs[i].stored));
    if (sweep_.inputs[i].walk != Walk::single) sizes += size_of(sweep_.inputs[i].held);
  }
  const auto room = kBufferBytes - (sweep_.input_count + 2) * (kChunk + kBlockBytes);
  capacity_ = static_cast<uint32_t>(room) / static_cast<uint32_t>(sizes + spare_size) & -block_;
  // What `room` sets aside is enough for one block of each, even with kMaxInputs.
  capacity_ = max(capacity_, block_);
  char* next = memory_;
  const auto take = [&](ptrdiff_t size) {
    char* const start = next;
    next += (max<ptrdiff_t>(capacity_ * size + kChunk, kBlockBytes) + kAlignment - 1) & -kAlignment;
    return start;
  };
  results_ = take(result_size), spare_ = take(spare_size);
  for (int i = 0; i < sweep_.input_count; ++i) {
    const Input& input = sweep_.inputs[i];
    buffers_[i] = take(input.walk == Walk::single ? 0 : size_of(input.held));
  }
}

// A short row that is broadcast, such as a bias, is copied once instead of for every line.
void Sweeper::tile(int index, ptrdiff_t count) {
  const Input& input = sweep_.inputs[index];
  tiled_[index] = 0;
  if (cpu::kForSize || input.walk != Walk::strided || count <= capacity_) return;
  ptrdiff_t period = 1;
  for (int level = 0; level < sweep_.depth; ++level) {
    if (period > 1 || input.strides[level] != 0) period *= sweep_.sizes[level];
  }
  while (period <= capacity_ && (period & (block_ - 1))) period *= 2;
  if (period > capacity_) return;
  tiled_[index] = capacity_ / period * period;
  fetch(index, nullptr, 0, tiled_[index]);
}

// Finds an input's elements from `position` on. Gives how many of `count` one line can have.
ptrdiff_t Sweeper::place(int index, ptrdiff_t position, ptrdiff_t count) {
  const Input& input = sweep_.inputs[index];
  Source& source = line_.inputs[index];
  if (input.walk == Walk::single) {
    source = {reinterpret_cast<Address>(input.block), 0};
    return count;
  }
  if (!cpu::kForSize && tiled_[index] && count >= block_) {
    const ptrdiff_t phase = position % tiled_[index];
    source = {reinterpret_cast<Address>(buffers_[index] + phase * size_of(input.held)), 1};
    return min(count, tiled_[index] - phase);
  }
  const ptrdiff_t size = size_of(input.stored);
  const char*& run = runs_[index];
  source = {0, 1};
  if (input.walk == Walk::dense) {
    run = input.data + position * size;
  } else {
    const Plane plane = plane_at(sweep_, input, position);
    const ptrdiff_t left = plane.columns - plane.column;
    run = nullptr;
    if (left < kLongRun || plane.stride > size) return min(count, capacity_);
    run = plane.row + plane.column * plane.stride;
    count = min(count, left & -block_);
    source.step = plane.stride != 0;
    if (source.step == 0) return count;
  }
  if (input.is_converted() || count < block_) return min(count, capacity_);
  source.data = reinterpret_cast<Address>(run);
  return count;
}

// Fills an input's buffer, from neighbouring elements at `from`, or else by gathering them.
void Sweeper::fetch(int index, const char* from, ptrdiff_t position, ptrdiff_t count) {
  const Input& input = sweep_.inputs[index];
  const ptrdiff_t size = size_of(input.stored);
  char* const to = buffers_[index];
  char* const raw = input.is_converted() ? spare_ : to;
  for (ptrdiff_t done = 0; !from && done < count;) {
    done += gather(sweep_, input, position + done, count - done, raw + done * size);
  }
  if (input.is_converted()) {
    sweep_.mixed->convert(input.stored, from ? from : raw, 1, input.held, to, 1, count);
    if (input.is_rounded) round_run(sweep_, sweep_.common, input.held, to, count, spare_);
  } else if (from) {
    __builtin_memcpy(to, from, static_cast<size_t>(count * size));
  }
}

void Sweeper::deliver(char* to, ptrdiff_t count) {
  const ScalarType held = sweep_.program->result;
  if (sweep_.result != held && sweep_.result != sweep_.out_dtype) {
    round_run(sweep_, sweep_.result, held, results_, count, spare_);
  }
  if (held != sweep_.out_dtype)
    return sweep_.mixed->convert(held, results_, 1, sweep_.out_dtype, to, 1, count);
  __builtin_memcpy(to, results_, static_cast<size_t>(count * size_of(held)));
}

Fault Sweeper::run(ptrdiff_t position, ptrdiff_t last) {
  const LineProgram& program = *sweep_.program;
  const RunLine run_line = active_path(program);
  const bool is_cast = program.result != sweep_.result || program.result != sweep_.out_dtype;
  for (int i = 0; i < sweep_.input_count; ++i) tile(i, last - position);

  for (ptrdiff_t count; position < last; position += count) {
    count = min(last - position, is_cast ? capacity_ : kLongestLine);
    if (count >= block_) count &= -block_;
    for (int i = 0; i < sweep_.input_count; ++i) count = place(i, position, count);
    for (int i = 0; i < sweep_.input_count; ++i) {
      Source& source = line_.inputs[i];
      if (source.data) continue;
      fetch(i, runs_[i], position, source.step ? count : 1);
      const ScalarType held = sweep_.inputs[i].held;
      source.data = reinterpret_cast<Address>(buffers_[i]);
      if (!source.step) {
        fill_block(buffers_[i], buffers_[i], held);
      } else if (count < block_) {
        char few[kBlockBytes];
        __builtin_memcpy(few, buffers_[i], kBlockBytes);
        padded(buffers_[i], few, count, held);
      }
    }
    char* const to = sweep_.out + position * size_of(sweep_.out_dtype);
    const bool is_buffered = is_cast || count < block_;
    line_.out = reinterpret_cast<Address>(is_buffered ? results_ : to);
    line_.count = static_cast<int32_t>(max(count, block_));
    if (const Fault fault = run_line(line_)) return fault;
    if (is_buffered) deliver(to, count);
  }
  return 0;
}

// This and run_plain are out of line, so that a call has only one of their large frames.
__attribute__((noinline)) Fault run_buffered(const Sweep& sweep, ptrdiff_t first, ptrdiff_t last) {
  return Sweeper(sweep).run(first, last);
}

}  // namespace

void merge_loops(Sweep& sweep, const Tensor& out) {
  const auto each_strided = [&](const auto& visit) {
    for (int i = 0; i < sweep.input_count; ++i) {
      if (sweep.inputs[i].walk == Walk::strided) visit(sweep.inputs[i].strides);
    }
  };
  int depth = 0;
  for (int level = 0; level < out.dim(); ++level) {
    const ptrdiff_t size = out.size(out.dim_order()[static_cast<size_t>(level)]);
    if (size == 1) continue;
    bool joins = depth > 0;
    each_strided(
        [&](ptrdiff_t* strides) { joins = joins && strides[depth - 1] == size * strides[level]; });
    if (!joins) sweep.sizes[depth++] = 1;
    sweep.sizes[depth - 1] *= size;
    each_strided([&](ptrdiff_t* strides) { strides[depth - 1] = strides[level]; });
  }
  if (depth == 1) {
    sweep.sizes[1] = sweep.sizes[0], sweep.sizes[0] = 1;
    each_strided([](ptrdiff_t* strides) { strides[1] = strides[0], strides[0] = 0; });
  }
  sweep.depth = max(depth, 2);
}

Fault run_sweep(const Sweep& sweep, ptrdiff_t first, ptrdiff_t last) {
  if (cpu::kForSize || !sweep.is_plain) return run_buffered(sweep, first, last);
  for (; last - first > kLongestLine; first += kLongestLine) {
    if (const Fault fault = run_plain(sweep, first, kLongestLine)) return fault;
  }
  return run_plain(sweep, first, static_cast<int32_t>(last - first));
}

void round_run(const Sweep& sweep, ScalarType dtype, ScalarType held, char* values, ptrdiff_t count,
               char* spare) {
  sweep.mixed->convert(held, values, 1, dtype, spare, 1, count);
  sweep.mixed->convert(dtype, spare, 1, held, values, 1, count);
}

void fill_block(char* block, const char* element, ScalarType dtype) {
  // Programs hold one byte, or else 4 or more.
  uint32_t words[4];
  const size_t size = element_size(dtype);
  if (size == 1) {
    words[0] = words[1] = words[2] = words[3] = static_cast<uint8_t>(*element) * 0x01010101u;
  } else {
    for (size_t i = 0; i < 4; ++i) __builtin_memcpy(words + i, element + (4 * i & (size - 1)), 4);
  }
  for (size_t i = 0; i < kBlockBytes; i += sizeof words)
    __builtin_memcpy(block + i, words, sizeof words);
}

}  // namespace edgekern::tile
