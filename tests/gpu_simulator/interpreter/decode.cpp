// Turns a kernel's words into steps. Every call is inlined.
#include <deque>
#include <unordered_map>

#include "builder.h"
#include "module.h"

namespace sim {
namespace {

constexpr size_t kDeepestCall = 32;

struct Scope {
  std::unordered_map<Word, Operand> names;
  std::map<Word, Declaration> families;  // Registers declared as `%r<9>`.
  std::map<Word, u32> labels;
  std::vector<std::pair<u32, Word>> jumps;
};

class Decoder {
 public:
  Decoder(const Module& module, Kernel& kernel) : module_(module), builder_(kernel) {}

  void decode_kernel(const Function& function) {
    Kernel& kernel = builder_.kernel;
    Scope scope;
    for (const Declaration& parameter : function.parameters) {
      const u32 offset = place(kernel.parameter_bytes, parameter);
      kernel.parameters.push_back({offset, u32(parameter.size)});
      scope.names[parameter.name].row = builder_.constant(kParameterWindow + offset);
    }
    inline_function(function, std::move(scope));
    builder_.start_instruction("ret;", kNoRow, false);
    builder_.emit(nullptr).flow = Flow::kExit;
  }

 private:
  static u32 place(u32& used, const Declaration& declaration) {
    used = round_up(used, declaration.alignment) + declaration.size;
    return used - declaration.size;
  }

  u32 here() const { return builder_.kernel.steps.size(); }

  void inline_function(const Function& function, Scope parameters) {
    if (++depth_ > kDeepestCall) fail(cudaErrorInvalidPtx, "the simulator has no recursion");
    std::deque<Scope> outer = std::exchange(scopes_, {std::move(parameters)});
    Cursor cursor = function.body;
    read_scope(cursor);
    for (auto [step, label] : scopes_[0].jumps) {
      if (label != "ret") fail(cudaErrorInvalidPtx, "no label %s", std::string(label).c_str());
      builder_.kernel.steps[step].number = here();
    }
    scopes_ = std::move(outer);
    --depth_;
  }

  void read_scope(Cursor& cursor) {
    cursor.expect("{");
    scopes_.emplace_back();
    while (!cursor.accept("}")) {
      if (cursor.peek() == "{") {
        read_scope(cursor);
      } else if (cursor.peek() == ".pragma") {
        while (cursor.next() != ";") continue;
      } else if (cursor.peek().starts_with('.')) {
        read_declaration(cursor);
      } else if (cursor.peek(1) == ":") {
        read_label(cursor);
      } else if (!cursor.accept(";")) {
        read_statement(cursor);
      }
    }
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (auto [step, label] : scope.jumps) {
      if (const auto found = scope.labels.find(label); found != scope.labels.end()) {
        builder_.kernel.steps[step].number = found->second;
      } else {
        scopes_.back().jumps.emplace_back(step, label);
      }
    }
  }

  void read_label(Cursor& cursor) {
    const Word label = cursor.next();
    cursor.expect(":");
    scopes_.back().labels[label] = here();
    if (!cursor.accept(".branchtargets")) return;
    while (!cursor.accept(";")) {
      jump_tables_[label].push_back(cursor.next());
      cursor.accept(",");
    }
  }

  void read_declaration(Cursor& cursor) {
    Declaration declaration = cursor.declaration();
    for (;; declaration.name = cursor.next()) {
      if (cursor.accept("<")) {
        scopes_.back().families[declaration.name] = declaration;
        cursor.next();
        cursor.expect(">");
      } else {
        scopes_.back().names[declaration.name] = declare(declaration);
      }
      if (!cursor.accept(",")) break;
    }
    cursor.expect(";");
  }

  Operand declare(const Declaration& declaration) {
    Kernel& kernel = builder_.kernel;
    if (declaration.space == "reg") {
      const u8 bits = declaration.size * 8;
      return {builder_.new_register(bits), bits, false, declaration.type.kind == Type::kPredicate};
    }
    if (declaration.space != "shared") {
      return {builder_.constant(kLocalWindow + place(kernel.local_bytes, declaration))};
    }
    if (declaration.is_external) return {kDynamicShared};
    Row& row = shared_variables_[declaration.name];
    if (!row) row = builder_.constant(kSharedStart + place(kernel.shared_bytes, declaration));
    return {row};
  }

  Operand look_up(Word name) {
    static constexpr std::pair<Word, Row> kSpecial[] = {{"%tid.", kThreadIndex},
                                                        {"%ntid.", kBlockSize},
                                                        {"%ctaid.", kBlockIndex},
                                                        {"%nctaid.", kGridSize},
                                                        {"%laneid", kLaneIndex},
                                                        {"%warpid", kWarpIndex},
                                                        {"%dynamic_smem_size", kDynamicSharedSize}};
    const Word family = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->names.find(name); found != scope->names.end()) {
        return found->second;
      }
      if (const auto found = scope->families.find(family); found != scope->families.end()) {
        return scope->names[name] = declare(found->second);
      }
    }
    if (const auto found = module_.variables.find(name); found != module_.variables.end()) {
      const Variable& variable = found->second;
      return variable.address ? Operand{builder_.constant(variable.address)}
                              : declare(variable.declaration);
    }
    for (auto [prefix, row] : kSpecial) {
      if (name.starts_with(prefix))
        return {row + (prefix.ends_with('.') ? name.back() - 'x' : 0), 32};
    }
    if (name == "WARP_SZ") return {builder_.constant(kLanes)};
    if (name != "_") fail(cudaErrorInvalidPtx, "nothing is called %s", std::string(name).c_str());
    return {};
  }

  std::vector<Operand> read_operands(Cursor& cursor, Type type, Word end) {
    std::vector<Operand> operands;
    while (!cursor.accept(end)) {
      operands.push_back(read_operand(cursor, type));
      cursor.accept(",");
    }
    return operands;
  }

  Operand read_operand(Cursor& cursor, Type type) {
    if (cursor.accept("{")) {
      const std::vector<Operand> items = read_operands(cursor, type, "}");
      return items.size() == 1 ? items[0] : Operand{.items = items};
    }
    if (cursor.accept("[")) return read_operands(cursor, {}, "]").at(0);
    if (cursor.peek() == "-" || isdigit(cursor.peek()[0])) {
      return {builder_.constant(cursor.signed_number(type))};
    }
    const bool negated = cursor.accept("!");
    Operand operand = look_up(cursor.next());
    operand.negated = negated;
    if (cursor.accept("+") || cursor.peek() == "-") operand.offset = cursor.signed_number();
    if (cursor.accept("|")) operand.items = {operand, look_up(cursor.next())};
    return operand;
  }

  void read_statement(Cursor& cursor) {
    const char* source = cursor.peek().data();
    try {
      const Operand guard = cursor.accept("@") ? read_operand(cursor, {}) : Operand{};
      builder_.start_instruction(source, guard.row, guard.negated);
      read_instruction(cursor, guard);
    } catch (const Fault& fault) {
      fail(fault.code, "%s, at `%.*s`", fault.message.c_str(), int(strcspn(source, ";")), source);
    }
  }

  void read_instruction(Cursor& cursor, const Operand& guard) {
    Instruction instruction{.modifiers = split_at_dots(cursor.next())};
    const Word name = instruction.name = instruction.modifiers[0];
    instruction.modifiers.erase(instruction.modifiers.begin());
    if (name == "bra") return jump(cursor.next());
    if (name == "ret") return jump("ret");
    if (name == "brx") return read_indexed_jump(cursor);
    if (name == "call") return guard.row ? unsupported() : read_call(cursor);
    for (Word modifier : instruction.modifiers) {
      if (const auto type = type_named(modifier)) instruction.types.push_back(*type);
    }
    const Type last = instruction.types.empty() ? Type{} : instruction.types.back();
    instruction.operands = read_operands(cursor, last, ";");
    for (auto build : {build_access, build_matrix, build_collective, build_comparison,
                       build_conversion, build_float, build_integer}) {
      if (build(builder_, instruction)) return;
    }
    unsupported();
  }

  void jump(Word label) {
    scopes_.back().jumps.emplace_back(here(), label);
    builder_.emit(nullptr).flow = Flow::kJump;
  }

  void read_indexed_jump(Cursor& cursor) {
    const Row index = read_operand(cursor, {});
    cursor.expect(",");
    u32 position = 0;
    for (Word label : jump_tables_[cursor.next()]) {
      const Row chosen = builder_.compute(lanewise([](u32 a, u32 b) -> u32 { return a == b; }),
                                          {index, builder_.constant(position++)});
      jump(label);
      builder_.kernel.steps.back().guard = chosen;
    }
  }

  void read_call(Cursor& cursor) {
    std::vector<Operand> results, arguments;
    if (cursor.accept("(")) results = read_operands(cursor, {}, ")");
    cursor.accept(",");
    const Word name = cursor.next();
    if (cursor.accept(",") && cursor.accept("(")) arguments = read_operands(cursor, {}, ")");
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end()) return build_system_call(builder_, name, arguments);
    const Function& callee = found->second;
    Scope scope;
    for (size_t i = 0; i < results.size(); ++i) scope.names[callee.results.at(i).name] = results[i];
    for (size_t i = 0; i < arguments.size(); ++i) {
      scope.names[callee.parameters.at(i).name] = arguments[i];
    }
    inline_function(callee, std::move(scope));
  }

  const Module& module_;
  Builder builder_;
  std::deque<Scope> scopes_;
  std::map<Word, Row> shared_variables_;
  std::map<Word, std::vector<Word>> jump_tables_;
  size_t depth_ = 0;
};

// Reverse postorder. Later successors are searched first, which puts a loop's body before its exit.
void rank_steps(std::vector<Step>& steps) {
  std::vector<bool> seen(steps.size());
  std::vector<u32> stack{0};
  u32 rank = steps.size();
  while (!stack.empty()) {
    const u32 at = stack.back();
    Step& step = steps[at];
    seen[at] = true;
    const bool falls = step.guard || (step.flow != Flow::kJump && step.flow != Flow::kExit);
    i64 next = falls && !seen[at + 1] ? i64{at + 1} : -1;
    if (step.flow == Flow::kJump && !seen[step.number]) next = std::max(next, step.number);
    if (next >= 0) {
      stack.push_back(next);
    } else {
      step.rank = --rank;
      stack.pop_back();
    }
  }
}

}  // namespace

Kernel decode(const Module& module, Word name) {
  const Function& function = module.functions.at(name);
  Kernel kernel{std::string(name)};
  kernel.max_threads = function.max_threads;
  kernel.required_threads = function.required_threads;
  Decoder(module, kernel).decode_kernel(function);
  kernel.local_bytes = round_up(kernel.local_bytes, 16);
  rank_steps(kernel.steps);
  return kernel;
}

}  // namespace sim
