#include "tokens.h"

#include <bit>
#include <cstdlib>

namespace sim {
namespace {

bool is_word_character(char c) {
  return isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

size_t end_of_word(std::string_view text, size_t at) {
  if (text[at] == '"') return text.find('"', at + 1) + 1;
  if (!is_word_character(text[at])) return at + 1;
  while (at < text.size() && (is_word_character(text[at]) || text.substr(at, 2) == "::")) {
    at += text[at] == ':' ? 2 : 1;
  }
  return at;
}

}  // namespace

std::vector<Word> tokenize(std::string_view text) {
  std::vector<Word> words;
  for (size_t at = 0; at < text.size();) {
    if (isspace(text[at])) {
      ++at;
      continue;
    }
    const Word word = text.substr(at, end_of_word(text, at) - at), start = text.substr(at, 2);
    if (start == "/*") {
      at = std::min(text.find("*/", at), text.size()) + 2;
    } else if (start == "//" || word == ".loc" || word == ".file" || word == ".version" ||
               word == ".target" || word == ".address_size") {
      at = text.find('\n', at);
    } else {
      words.push_back(word);
      at += word.size();
    }
  }
  words.resize(words.size() + 2);
  return words;
}

std::vector<Word> split_at_dots(Word word) {
  std::vector<Word> parts;
  for (size_t at = word[0] == '.'; at < word.size(); at += parts.back().size() + 1) {
    parts.push_back(word.substr(at, word.find('.', at) - at));
  }
  return parts;
}

std::optional<Type> type_named(Word name) {
  static constexpr std::pair<Word, Type::Kind> kPrefixes[] = {
      {"b", Type::kBits},  {"u", Type::kUnsigned}, {"s", Type::kSigned},
      {"f", Type::kFloat}, {"bf", Type::kBrain},   {"tf", Type::kTensor}};
  static constexpr std::pair<Word, u8> kWidths[] = {{"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  const bool pair = name.ends_with("x2");
  if (pair) name.remove_suffix(2);
  if (name == "pred") return Type{Type::kPredicate, 32};
  if (name == "e4m3") return Type{Type::kE4M3, 8, pair};
  if (name == "e5m2") return Type{Type::kE5M2, 8, pair};
  for (auto [prefix, kind] : kPrefixes) {
    for (auto [width, bits] : kWidths) {
      if (name.starts_with(prefix) && name.substr(prefix.size()) == width) {
        return Type{kind, bits, pair};
      }
    }
  }
  return {};
}

u64 parse_number(Word word, Type type) {
  const std::string text(word);
  const char radix = text.size() > 2 && text[0] == '0' ? tolower(text[1]) : 0;
  if (radix == 'b') return strtoull(&text[2], nullptr, 2);
  double value;
  if (radix == 'f' || radix == 'd') {
    const u64 bits = strtoull(&text[2], nullptr, 16);
    if (!type.is(Type::kFloat, radix == 'f' ? 64 : 32)) return bits;
    value = radix == 'f' ? std::bit_cast<float>(u32(bits)) : std::bit_cast<double>(bits);
  } else if (text.find('.') != text.npos) {
    value = strtod(text.c_str(), nullptr);
  } else {
    return strtoull(text.c_str(), nullptr, 0);
  }
  return type.bits == 64 ? std::bit_cast<u64>(value) : std::bit_cast<u32>(float(value));
}

Word Cursor::next() {
  if (at->empty()) fail(cudaErrorInvalidPtx, "the PTX ends too soon");
  return *at++;
}

bool Cursor::accept(Word word) { return *at == word && !next().empty(); }

void Cursor::expect(Word word) {
  if (!accept(word)) {
    fail(cudaErrorInvalidPtx, "expected `%s` at `%.60s`", std::string(word).c_str(),
         at->empty() ? "" : at->data());
  }
}

void Cursor::skip_brackets() {
  int depth = 0;
  do {
    const Word word = next();
    depth += (word == "{" || word == "(") - (word == "}" || word == ")");
  } while (depth > 0);
}

i64 Cursor::signed_number(Type type) {
  if (!accept("-")) return parse_number(next(), type);
  const u64 magnitude = parse_number(next(), type);
  return type.is_float() ? magnitude ^ u64{1} << (type.bits - 1) : -magnitude;
}

Declaration Cursor::declaration() {
  Declaration result;
  bool is_pointer = false;
  while (peek().starts_with('.')) {
    for (Word part : split_at_dots(next())) {
      if (const auto type = type_named(part)) {
        result.type = *type;
      } else if (part == "align") {
        // After .ptr, it is the alignment of what the parameter points to.
        const u32 alignment = parse_number(next());
        if (!is_pointer) result.alignment = alignment;
      } else if (part == "ptr") {
        is_pointer = true;
      } else if (part == "extern") {
        result.is_external = true;
      } else if (part != "visible" && part != "weak" && !is_pointer) {
        result.space = part;
      }
    }
  }
  result.name = next();
  result.size = result.type.bits / 8 << result.type.pair;
  if (!result.alignment) result.alignment = result.size;
  while (accept("[")) {
    result.size *= peek() == "]" ? 0 : parse_number(next());
    expect("]");
  }
  return result;
}

}  // namespace sim
