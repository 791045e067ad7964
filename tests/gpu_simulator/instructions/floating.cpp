// Floating-point arithmetic. Narrow formats are worked on as doubles, and approximations are exact.
#include <cmath>

#include "../interpreter/builder.h"

namespace sim {
namespace {

// NaN loses to a number, and -0 is below +0.
template <class T>
T smaller(T a, T b) {
  return a != a ? b : b != b ? a : a == b ? (std::signbit(a) ? a : b) : a < b ? a : b;
}

template <class T>
Handler float_handler(const Instruction& instruction) {
  const Word name = instruction.name;
  if (name == "add") return lanewise([](T a, T b) { return a + b; });
  if (name == "sub") return lanewise([](T a, T b) { return a - b; });
  if (name == "mul") return lanewise([](T a, T b) { return a * b; });
  if (name == "fma" || name == "mad")
    return lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  if (name == "div" && instruction.has("approx")) {
    return lanewise(
        [](T a, T b) { return std::fabs(b) > T(0x1p126) ? a * std::copysign(T{0}, b) : a / b; });
  }
  if (name == "div") return lanewise([](T a, T b) { return a / b; });
  if (name == "neg") return lanewise([](T a) { return -a; });
  if (name == "abs") return lanewise([](T a) { return std::fabs(a); });
  if (name == "copysign") return lanewise([](T a, T b) { return std::copysign(b, a); });
  if (name == "rcp") return lanewise([](T a) { return 1 / a; });
  if (name == "sqrt") return lanewise([](T a) { return std::sqrt(a); });
  if (name == "rsqrt") return lanewise([](T a) { return T(1 / std::sqrt(double{a})); });
  if (name == "ex2") return lanewise([](T a) { return std::exp2(a); });
  if (name == "lg2") return lanewise([](T a) { return std::log2(a); });
  if (name == "sin") return lanewise([](T a) { return std::sin(a); });
  if (name == "cos") return lanewise([](T a) { return std::cos(a); });
  if (name == "tanh") return lanewise([](T a) { return std::tanh(a); });
  if (instruction.has("xorsign")) return nullptr;
  if (instruction.has("NaN")) {
    if (name == "min")
      return lanewise([](T a, T b) { return a != a || b != b ? T(NAN) : smaller(a, b); });
    if (name == "max")
      return lanewise([](T a, T b) { return a != a || b != b ? T(NAN) : -smaller(-a, -b); });
  }
  if (name == "min") return lanewise([](T a, T b) { return smaller(a, b); });
  if (name == "max") return lanewise([](T a, T b) { return -smaller(-a, -b); });
  return nullptr;
}

template <class T>
Handler clamp_handler(bool saturates) {
  return saturates ? lanewise([](T a) -> T { return a > 1   ? 1
                                                    : a > 0 ? a
                                                            : 0; })
                   : lanewise([](T a) -> T { return a <= 0 ? 0 : a; });
}

Row build_narrow(Builder& builder, const Instruction& instruction, Handler run, int half) {
  Row rows[3] = {};
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    rows[i - 1] = builder.widened(instruction[i], instruction.type(), half);
  }
  const Row result = builder.compute(run, {rows[0], rows[1], rows[2]});
  return builder.narrowed(clamped(builder, instruction, result, 64), instruction.type(),
                          instruction);
}

}  // namespace

Row flushed(Builder& builder, const Instruction& instruction, Row row) {
  if (!instruction.has("ftz")) return row;
  return builder.compute(lanewise([](u32 a) { return a & 0x7f800000 ? a : a & 0x80000000; }),
                         {row});
}

Row clamped(Builder& builder, const Instruction& instruction, Row row, int bits) {
  if (bits == 32) row = flushed(builder, instruction, row);
  if (!instruction.has("sat") && !instruction.has("relu")) return row;
  const auto handler = bits == 32 ? clamp_handler<float> : clamp_handler<double>;
  return builder.compute(handler(instruction.has("sat")), {row});
}

bool build_float(Builder& builder, const Instruction& instruction) {
  const Type type = instruction.type();
  if (!type.is_float() || instruction.operands.size() > 4) return false;
  const Handler run = (type.bits == 32 ? float_handler<float> : float_handler<double>)(instruction);
  if (!run) return false;
  if (type.bits < 32) {
    Row result = build_narrow(builder, instruction, run, 0);
    if (type.pair)
      result = builder.paired(result, build_narrow(builder, instruction, run, 1), type);
    builder.copy(instruction[0], result, 32);
    return true;
  }
  Row rows[3] = {};
  for (size_t i = 1; i < instruction.operands.size(); ++i) {
    rows[i - 1] =
        type.bits == 32 ? flushed(builder, instruction, instruction[i]) : instruction[i].row;
  }
  builder.emit(run, {instruction[0], rows[0], rows[1], rows[2]});
  builder.round_as(instruction);
  const Row result = clamped(builder, instruction, instruction[0], type.bits);
  if (result != instruction[0]) builder.copy(instruction[0], result, type.bits);
  return true;
}

}  // namespace sim
