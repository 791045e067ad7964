#include "cases.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

size_t Slot::element_size() const {
#define BYTES(name, c_name, number, bytes) bytes,
  static const size_t table[] = {EDGEKERN_FOR_EACH_DTYPE(BYTES)};
  return table[dtype];
}

size_t Slot::numel() const {
  size_t count = 1;
  for (const int32_t size : sizes) count *= size;
  return count;
}

CaseFile::CaseFile(const char* path) {
  FILE* file = std::fopen(path, "rb");
  if (file == nullptr) {
    std::perror(path);
    std::exit(2);
  }
  std::fseek(file, 0, SEEK_END);
  words_.resize(std::ftell(file) / sizeof(int64_t));
  std::rewind(file);
  words_.resize(std::fread(words_.data(), sizeof(int64_t), words_.size(), file));
  std::fclose(file);
  name_ = blob();
}

bool CaseFile::read(Case& next) {
  if (position_ == words_.size()) return false;
  next = {blob(), static_cast<Outcome>(word()), arguments()};
  return true;
}

double CaseFile::real() {
  const int64_t bits = word();
  double value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

std::string_view CaseFile::blob() {
  const size_t size = word();
  const char* data = reinterpret_cast<const char*>(words_.data() + position_);
  position_ += (size + 7) / 8;
  return {data, size};
}

Slot CaseFile::slot() {
  Slot slot{};
  slot.dtype = static_cast<edgekern_dtype>(word());
  slot.role = static_cast<Role>(word());
  slot.has_signed_zeros = word();
  slot.rtol = real();
  slot.atol = real();
  const std::string_view sizes = blob();
  slot.sizes.resize(sizes.size() / sizeof(int32_t));
  sizes.copy(reinterpret_cast<char*>(slot.sizes.data()), sizes.size());
  for (auto* field : {&slot.order, &slot.values, &slot.expected, &slot.precise}) *field = blob();
  return slot;
}

std::vector<Argument> CaseFile::arguments() {
  std::vector<Argument> list(word());
  for (Argument& argument : list) {
    edgekern_value& value = argument.value;
    switch (value.tag = static_cast<edgekern_tag>(word())) {
      case EDGEKERN_TAG_NONE: break;
      case EDGEKERN_TAG_TENSOR: argument.slot = slot(); break;
      case EDGEKERN_TAG_TENSOR_LIST: argument.items = arguments(); break;
      case EDGEKERN_TAG_INT: value.as.integer = word(); break;
      case EDGEKERN_TAG_DOUBLE: value.as.real = real(); break;
      case EDGEKERN_TAG_BOOL: value.as.boolean = word(); break;
      default: value.as.list.size = word(); value.as.list.items = blob().data();
    }
  }
  return list;
}
