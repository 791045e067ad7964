// The one driver under every `pointwise` kernel. A kernel is a constant description, and a program
// for each type that it computes in. host/pointwise.py applies the same rules at build time.
#pragma once

#include <initializer_list>

#include "cpu/convert.h"
#include "tile/launch.h"
#include "tile/line.h"

// A function of generated programs, for each instruction set that is built.
#ifdef EDGEKERN_ONLY_ISA
#define EDGEKERN_EACH_PATH(function) EDGEKERN_TUNED(function)
#else
#define EDGEKERN_EACH_PATH(function)                                     \
  &::edgekern::cpu::generic::function, &::edgekern::cpu::avx2::function, \
      &::edgekern::cpu::avx512::function
#endif

namespace edgekern::tile {

struct LineProgram {
  // The dtypes of what it reads and of what it writes.
  ScalarType compute, result;
  // How many elements it takes at a time: a power of two, and at most 64 bytes of them.
  uint8_t block;
  // The message of fault n is faults[n - 1].
  const char* const* faults;
  // By cpu::Isa; or only the first, if one instruction set is built.
  RunLine paths[3];
};

// What an input is to the function.
enum class Role : uint8_t {
  // These two decide the common dtype. An integer one wraps an operand, but must hold a bound.
  operand,
  bound,
  // Scalars that an integer common dtype must hold. Only a setting may have a fraction to lose.
  setting,
  alpha,
  // A tensor or a `bool`, read as Bool.
  condition,
  // An `int`, read as Long, and a `float`, read as Double beside doubles and otherwise as Float.
  integer,
  real,
};

struct Argument;
struct Sweep;

// The parts of the driver that only some kernels need. Descriptions name them, so that the linker
// can drop them.
struct MixedDtypes {
  ScalarType (*promote)(const Role* roles, ArrayRef<Argument> arguments);
  decltype(&cpu::convert_run) convert;
};
extern const MixedDtypes kMixedDtypes;

// Puts a Scalar into the sweep's input with this index. Fails the call if it does not fit.
bool take_scalar(KernelContext& context, Sweep& sweep, size_t index, Role role,
                 const Scalar& value);

struct Pointwise {
  struct Case {
    // Bit n is set if the program serves the common dtype with number n.
    uint32_t dtypes;
    const LineProgram* program;
  };

  // Ends with a case for no dtypes.
  const Case* cases;
  // Null if every tensor has the dtype that the program wants.
  const MixedDtypes* mixed;
  // Null if every input is a tensor.
  decltype(&tile::take_scalar) take_scalar;
  // Whether integers and Bool are promoted to Float.
  bool is_int_to_float;
  // Whether a single element is rounded to a 16-bit common dtype, as it is for any Bool result.
  bool rounds_scalars;
  Role roles[kMaxInputs];
};

struct Argument {
  Argument(const Tensor& elements) : tensor(&elements), whole(&elements) {}
  Argument(const Scalar& number) : value(number) {}
  Argument(const Tensor& part, const Tensor& of) : tensor(&part), whole(&of) {}

  // `tensor` has the strides of `whole`, which it is a part of.
  const Tensor *tensor = nullptr, *whole = nullptr;
  Scalar value;
};

// Promotes and broadcasts the arguments, resizes `out`, and fills it.
void map(KernelContext& context, const Pointwise& kernel, std::initializer_list<Argument> arguments,
         const Tensor& out);

// The same, for a kernel whose one input is a tensor operand, and that mixes no dtypes.
void map_unary(KernelContext& context, const Pointwise& kernel, const Tensor& input,
               const Tensor& out);

// The arguments are the two halves of `whole` along `dim`.
void map_halves(KernelContext& context, const Pointwise& kernel, Tensor whole, int64_t dim,
                const Tensor& out);

}  // namespace edgekern::tile
