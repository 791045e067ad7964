#include "module.h"

#include <cstring>

#include "memory.h"

namespace sim {
namespace {

std::vector<Declaration> read_parameters(Cursor& cursor) {
  std::vector<Declaration> parameters;
  if (!cursor.accept("(")) return parameters;
  while (!cursor.accept(")")) {
    parameters.push_back(cursor.declaration());
    cursor.accept(",");
  }
  return parameters;
}

u32 read_product(Cursor& cursor) {
  u32 product = parse_number(cursor.next());
  while (cursor.accept(",")) product *= parse_number(cursor.next());
  return product;
}

}  // namespace

Module::Module(std::string text) : text_(std::move(text)), words_(tokenize(text_)) {
  Cursor cursor{words_.data()};
  while (!cursor.peek().empty()) {
    const Word first = cursor.peek();
    const int linkage = first == ".visible" || first == ".extern" || first == ".weak";
    if (cursor.peek(linkage) == ".entry" || cursor.peek(linkage) == ".func") {
      cursor.at += linkage;
      read_function(cursor);
    } else if (cursor.accept(".section")) {
      cursor.next();
      cursor.skip_brackets();
    } else if (cursor.accept(".pragma")) {
      while (cursor.next() != ";") continue;
    } else {
      read_variable(cursor);
    }
  }
}

Module::~Module() {
  for (const auto& [name, variable] : variables) {
    if (variable.address) release(variable.address);
  }
}

const Kernel& Module::kernel(Word name) {
  const auto function = functions.find(name);
  if (function == functions.end() || !function->second.is_kernel) {
    fail(cudaErrorSymbolNotFound, "there is no kernel %s", std::string(name).c_str());
  }
  if (!kernels_.contains(name)) kernels_.emplace(function->first, decode(*this, name));
  return kernels_.at(name);
}

void Module::read_function(Cursor& cursor) {
  Function function;
  function.is_kernel = cursor.next() == ".entry";
  function.results = read_parameters(cursor);
  const Word name = cursor.next();
  function.parameters = read_parameters(cursor);
  while (cursor.peek() != "{") {
    const Word word = cursor.next();
    if (word == ";") return;
    if (word == ".maxntid") function.max_threads = read_product(cursor);
    if (word == ".reqntid") function.required_threads = read_product(cursor);
  }
  function.body = cursor;
  cursor.skip_brackets();
  functions[name] = function;
}

void Module::read_variable(Cursor& cursor) {
  const Declaration declaration = cursor.declaration();
  Variable& variable = variables[declaration.name] = {declaration};
  if (declaration.space != "shared") {
    std::string bytes;
    if (cursor.accept("=")) {
      while (cursor.peek() != ";") {
        if (cursor.accept("{") || cursor.accept("}") || cursor.accept(",")) continue;
        const u64 value = read_initial_value(cursor, declaration.type);
        bytes.append(reinterpret_cast<const char*>(&value), declaration.type.bits / 8);
      }
    }
    bytes.resize(std::max<u64>({bytes.size(), declaration.size, 1}));
    const Region& region = allocate(Region::kDevice, bytes.size());
    memcpy(region.data, bytes.data(), bytes.size());
    variable.address = region.base;
  }
  cursor.expect(";");
}

// A number, an address, `generic(address)`, or a byte of one: `0xFF00(generic(address))`.
u64 Module::read_initial_value(Cursor& cursor, Type type) {
  u64 value;
  if (cursor.peek(1) == "(") {
    const Word wrapper = cursor.next();
    const u64 mask = wrapper == "generic" ? ~u64{0} : parse_number(wrapper);
    cursor.expect("(");
    value = (read_initial_value(cursor, type) & mask) >> __builtin_ctzll(mask);
    cursor.expect(")");
  } else if (cursor.peek() == "-" || isdigit(cursor.peek()[0])) {
    value = cursor.signed_number(type);
  } else {
    const auto variable = variables.find(cursor.next());
    value = variable == variables.end() ? 0 : variable->second.address;
  }
  return cursor.accept("+") ? value + cursor.signed_number() : value;
}

}  // namespace sim
