#include "builder.h"

#include <cfenv>

#include "numbers.h"

namespace sim {

void unsupported() { fail(cudaErrorInvalidPtx, "the simulator does not know this instruction"); }

const Operand& Instruction::operator[](size_t index) const {
  if (index >= operands.size()) unsupported();
  return operands[index];
}

Type Instruction::type(size_t index) const {
  if (index >= types.size()) unsupported();
  return types[index];
}

void Builder::start_instruction(const char* source, Row guard, bool negated) {
  prototype_ = {.negated = negated, .first = true, .guard = guard, .source = source};
  used_temporaries_ = 0;
}

Step& Builder::emit(Handler run, std::initializer_list<Row> rows) {
  Step& step = kernel.steps.emplace_back(prototype_);
  prototype_.first = false;
  step.run = run;
  std::ranges::copy(rows, step.rows);
  return step;
}

Row Builder::compute(Handler run, std::initializer_list<Row> arguments) {
  const Row result = temporary();
  std::ranges::copy(arguments, emit(run, {result}).rows + 1);
  return result;
}

void Builder::round_as(const Instruction& instruction) {
  static constexpr std::pair<Word, int> kModes[] = {{"rz", FE_TOWARDZERO}, {"rzi", FE_TOWARDZERO},
                                                    {"rm", FE_DOWNWARD},   {"rmi", FE_DOWNWARD},
                                                    {"rp", FE_UPWARD},     {"rpi", FE_UPWARD}};
  for (auto [name, mode] : kModes) {
    if (!instruction.has(name)) continue;
    Step& last = kernel.steps.back();
    last.number = mode;
    last.inner = std::exchange(last.run, [](Warp& warp, const Step& step) {
      fesetround(step.number);
      step.inner(warp, step);
      fesetround(FE_TONEAREST);
    });
  }
}

void Builder::copy(Row target, Row source, int bits) {
  const Handler run = [](Warp& warp, const Step& step) {
    for (u32 i = 0; i < step.count; ++i)
      warp.set(step.rows[0] + i, Lanes(warp.rows[step.rows[1] + i]));
  };
  emit(run, {target, source}).count = bits == 64 ? 2 : 1;
}

Row Builder::constant(u64 value) {
  Row& row = constants_[value];
  if (!row) kernel.constants.emplace_back(row = new_register(64), value);
  return row;
}

Row Builder::temporary() {
  if (used_temporaries_ == temporaries_.size()) temporaries_.push_back(new_register(64));
  return temporaries_[used_temporaries_++];
}

Row Builder::new_register(int bits) {
  return std::exchange(kernel.rows, kernel.rows + (bits == 64 ? 2 : 1));
}

Row Builder::predicate(const Operand& operand) {
  return operand.negated ? compute(lanewise([](u32 a) { return ~a & 1; }), {operand}) : operand.row;
}

Row Builder::extended(Row row, Type type) {
  if (type.bits >= 32) return row;
  return compute(type.is_signed() ? lanewise([](u32 a, u32 n) { return i32(a << n) >> n; })
                                  : lanewise([](u32 a, u32 n) { return a << n >> n; }),
                 {row, constant(32 - type.bits)});
}

Row Builder::widened(Row row, Type type, int half) {
  if (type.bits == 64) return row;
  if (type.bits == 32) return compute(lanewise([](float a) { return double{a}; }), {row});
  const Handler run = type.kind == Type::kFloat
                          ? lanewise([](u32 a, u32 n) -> double { return from_half(a >> n); })
                      : type.kind == Type::kBrain
                          ? lanewise([](u32 a, u32 n) -> double { return from_bfloat(a >> n); })
                          : lanewise([](u32 a, u32 n, u32 kind) {
                              return format_of(Type::Kind(kind)).decode(a >> n);
                            });
  return compute(run, {row, constant(half * type.bits), constant(type.kind)});
}

Row Builder::narrowed(Row row, Type type, const Instruction& instruction) {
  if (type.bits == 64) return row;
  const Handler run = type.bits == 32 ? lanewise([](double a) { return float(a); })
                                      : lanewise([](double a, u32 kind, u32 saturate) {
                                          return format_of(Type::Kind(kind)).encode(a, saturate);
                                        });
  row = compute(run, {row, constant(type.kind), constant(instruction.has("satfinite"))});
  round_as(instruction);
  return row;
}

Row Builder::paired(Row low, Row high, Type type) {
  return compute(lanewise([](u32 a, u32 b, u32 n) { return (a & ((1 << n) - 1)) | b << n; }),
                 {low, high, constant(type.bits)});
}

}  // namespace sim
