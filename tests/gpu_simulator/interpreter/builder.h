// What the decoder hands to the code that turns one instruction into steps.
#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "tokens.h"
#include "warp.h"

namespace sim {

struct Operand {
  Row row = kNoRow;
  u8 bits = 64;
  bool negated = false;
  bool is_predicate = false;
  i64 offset = 0;              // Of an address.
  std::vector<Operand> items;  // Of `{a, b}` or `a|b`.

  operator Row() const { return row; }
  std::vector<Operand> elements() const { return items.empty() ? std::vector{*this} : items; }
};

struct Instruction {
  Word name;
  std::vector<Word> modifiers;
  std::vector<Type> types;
  std::vector<Operand> operands;

  bool has(Word modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
  const Operand& operator[](size_t index) const;
  Type type(size_t index = 0) const;
};

[[noreturn]] void unsupported();

// Turns a function of one lane's values, each of 32 or 64 bits, into a handler for rows: the result
// goes to the step's first, and the arguments come from the rest. It runs for idle lanes too.
template <class F, class R, class... A, size_t... I>
void run_on_lanes(Warp& warp, const Step& step, R (F::*)(A...) const, std::index_sequence<I...>) {
  const Row rows[] = {step.rows[I + 1]...};
  Lanes low, high;
  for (int lane = 0; lane < kLanes; ++lane) {
    const R result = F{}(warp.get<A>(rows[I], lane)...);
    if constexpr (sizeof(R) == 8) {
      low.of[lane] = std::bit_cast<u64>(result);
      high.of[lane] = std::bit_cast<u64>(result) >> 32;
    } else {
      low.of[lane] = std::bit_cast<u32>(result);
    }
  }
  warp.set(step.rows[0], low);
  if constexpr (sizeof(R) == 8) warp.set(step.rows[0] + 1, high);
}

template <class F, class R, class... A>
Handler handler_for(R (F::*)(A...) const) {
  return [](Warp& warp, const Step& step) {
    run_on_lanes(warp, step, &F::operator(), std::index_sequence_for<A...>{});
  };
}

template <class F>
Handler lanewise(F) {
  return handler_for(&F::operator());
}

class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel(kernel) {}

  // The steps that follow have this guard and source, and may reuse all temporaries.
  void start_instruction(const char* source, Row guard, bool negated);
  Step& emit(Handler run, std::initializer_list<Row> rows = {});
  // Emits a step whose result is a new temporary.
  Row compute(Handler run, std::initializer_list<Row> arguments);
  // Makes the last step round as the instruction's modifier says.
  void round_as(const Instruction& instruction);
  void copy(Row target, Row source, int bits);
  Row constant(u64 value);
  Row temporary();
  Row new_register(int bits);
  // The operand, or its opposite if it has a `!`.
  Row predicate(const Operand& operand);
  // An integer of up to 32 bits, with its upper bits made to mean something.
  Row extended(Row row, Type type);
  // A float of any format as a double. `half` picks one of a pair.
  Row widened(Row row, Type type, int half = 0);
  Row narrowed(Row row, Type type, const Instruction& instruction);
  Row paired(Row low, Row high, Type type);

  Kernel& kernel;

 private:
  Step prototype_;
  std::map<u64, Row> constants_;
  std::vector<Row> temporaries_;
  size_t used_temporaries_ = 0;
};

// Each says whether the instruction is one of its own.
bool build_access(Builder& builder, const Instruction& instruction);
bool build_collective(Builder& builder, const Instruction& instruction);
bool build_comparison(Builder& builder, const Instruction& instruction);
bool build_conversion(Builder& builder, const Instruction& instruction);
bool build_float(Builder& builder, const Instruction& instruction);
bool build_integer(Builder& builder, const Instruction& instruction);
bool build_matrix(Builder& builder, const Instruction& instruction);
// For a function that the driver would supply. The rows hold its arguments' addresses.
void build_system_call(Builder& builder, Word name, const std::vector<Operand>& arguments);

// Applies .ftz to a float of 32 bits, and .ftz, .sat and .relu to a result of 32 or 64.
Row flushed(Builder& builder, const Instruction& instruction, Row row);
Row clamped(Builder& builder, const Instruction& instruction, Row row, int bits);
// Gives the step the address in `operand` and the instruction's space.
void set_address(Step& step, const Instruction& instruction, const Operand& operand);

}  // namespace sim
