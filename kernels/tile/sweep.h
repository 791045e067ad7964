// Runs a pointwise program over an output, in the order of the output's memory.
#pragma once

#include "tile/pointwise.h"

namespace edgekern::tile {

inline constexpr size_t kBlockBytes = 64;

// How an input's elements follow the output's.
enum class Walk : uint8_t { single, dense, strided };

struct Input {
  union {
    // Of a single element: a block of copies, ready for the program.
    alignas(16) char block[kBlockBytes];
    // Of a strided input: one for each of the sweep's loops.
    ptrdiff_t strides[kMaxDim];
  };
  const char* data;
  Walk walk;
  ScalarType stored, held;
  // Whether it is cast to the common dtype on its way, which is narrower than the held one.
  bool is_rounded;

  bool is_converted() const { return stored != held || is_rounded; }
};

// Left uninitialised, since most calls use little of it.
struct Sweep {
  const LineProgram* program;
  const MixedDtypes* mixed;
  char* out;
  ScalarType common, result, out_dtype;
  // Whether nothing is strided, and nothing converted but single elements.
  bool is_plain;
  int input_count;
  Input inputs[kMaxInputs];
  // The loops over the output, outermost first, if any input is strided. There are at least two.
  int depth;
  ptrdiff_t sizes[kMaxDim];
};

// Null if the kernel has none for this common dtype.
inline const LineProgram* program_for(const Pointwise& kernel, ScalarType common) {
  const Pointwise::Case* each = kernel.cases;
  while (each->dtypes && !(each->dtypes >> static_cast<int>(common) & 1)) ++each;
  return each->program;
}

// Sets the loops, and joins those that every input walks as one. Before, the inputs have a stride
// for each entry of out's dim order.
void merge_loops(Sweep& sweep, const Tensor& out);

// Computes the elements [first, last). `first` is a whole number of blocks.
Fault run_sweep(const Sweep& sweep, ptrdiff_t first, ptrdiff_t last);

// Rounds or wraps values to what `dtype` can hold. `spare` has room for them in that dtype.
void round_run(const Sweep& sweep, ScalarType dtype, ScalarType held, char* values, ptrdiff_t count,
               char* spare);

// Fills a block with copies of an element of this dtype, which may lie in that block.
void fill_block(char* block, const char* element, ScalarType dtype);

}  // namespace edgekern::tile
