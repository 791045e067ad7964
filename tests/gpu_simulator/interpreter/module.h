// One text of PTX: its variables, and its functions, which are decoded when first used.
#pragma once

#include <map>

#include "tokens.h"

namespace sim {

struct Function {
  std::vector<Declaration> results, parameters;
  Cursor body{};  // At its opening brace. Null if it is only declared.
  bool is_kernel = false;
  u32 max_threads = 1024, required_threads = 0;
};

struct Variable {
  Declaration declaration;
  u64 address = 0;  // Unless it is in shared memory, where each kernel finds it a place.
};

class Module {
 public:
  explicit Module(std::string text);
  Module(const Module&) = delete;
  ~Module();

  const Kernel& kernel(Word name);

  std::map<Word, Function> functions;
  std::map<Word, Variable> variables;

 private:
  void read_function(Cursor& cursor);
  void read_variable(Cursor& cursor);
  u64 read_initial_value(Cursor& cursor, Type type);

  std::string text_;
  std::vector<Word> words_;
  std::map<Word, Kernel> kernels_;
};

Kernel decode(const Module& module, Word name);

}  // namespace sim
