// The words of PTX, and its declarations.
#pragma once

#include <optional>

#include "program.h"

namespace sim {

using Word = std::string_view;

// Drops comments and the directives that only describe the source.
std::vector<Word> tokenize(std::string_view text);
// "ld.global.f32" gives "ld", "global" and "f32".
std::vector<Word> split_at_dots(Word word);
std::optional<Type> type_named(Word name);
// A number's bits. `type` matters only to floats that are written in decimal or as doubles.
u64 parse_number(Word word, Type type = {});

struct Declaration {
  Word space, name;
  Type type;
  bool is_external = false;
  u32 alignment = 0;
  u64 size = 0;  // In bytes.
};

struct Cursor {
  const Word* at;  // The last word is empty.

  Word peek(int ahead = 0) const { return at[ahead]; }
  Word next();
  bool accept(Word word);
  void expect(Word word);
  // From an opening bracket to just after its partner.
  void skip_brackets();
  i64 signed_number(Type type = {});
  // Reads up to the end of the first name and its dimensions.
  Declaration declaration();
};

}  // namespace sim
