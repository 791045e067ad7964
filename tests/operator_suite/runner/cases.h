// Recorded calls, as case_file.py writes them.
#pragma once

#include <edgekern/c_api.h>

#include <string_view>
#include <vector>

enum class Outcome { agrees, refused, survives };
enum class Role { input, updated, output, spare };

// A tensor argument. Its values are in logical order.
struct Slot {
  edgekern_dtype dtype;
  Role role;
  bool has_signed_zeros;
  double rtol, atol;
  std::vector<int32_t> sizes;
  std::string_view order, values, expected, precise;

  size_t element_size() const;
  size_t numel() const;
};

struct Argument {
  edgekern_value value;  // Complete, unless it is a tensor or a list of them.
  Slot slot;
  std::vector<Argument> items;
};

struct Case {
  std::string_view description;
  Outcome outcome;
  std::vector<Argument> arguments;
};

// The cases of one operator. They point into the file's contents, which this owns.
class CaseFile {
 public:
  explicit CaseFile(const char* path);

  std::string_view name() const { return name_; }
  bool read(Case& next);

 private:
  int64_t word() { return words_.at(position_++); }
  double real();
  std::string_view blob();
  Slot slot();
  std::vector<Argument> arguments();

  std::vector<int64_t> words_;
  size_t position_ = 0;
  std::string_view name_;
};
