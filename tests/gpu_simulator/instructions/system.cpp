// printf and assert.
#include <cstdio>

#include "../interpreter/builder.h"

namespace sim {
namespace {

struct Thread {
  Warp& warp;
  int lane;

  template <class T>
  T read(u64 address) const {
    T value;
    memcpy(&value, generic_bytes(warp, lane, address, sizeof value), sizeof value);
    return value;
  }

  template <class T>
  T take(u64& address) const {
    address = round_up(address, sizeof(T)) + sizeof(T);
    return read<T>(address - sizeof(T));
  }

  template <class T>
  T argument(Row row) const {
    return read<T>(warp.get<u64>(row, lane));
  }

  std::string text(u64 address) const {
    std::string result;
    while (const char c = read<char>(address++)) result += c;
    return result;
  }
};

void print_value(const Thread& thread, const std::string& conversion, u64& values) {
  const char kind = conversion.back(), *format = conversion.c_str();
  if (kind == '%') {
    putchar('%');
  } else if (kind == 's') {
    printf(format, thread.text(thread.take<u64>(values)).c_str());
  } else if (strchr("aAeEfFgG", kind)) {
    printf(format, thread.take<double>(values));
  } else if (strpbrk(format, "lp")) {
    printf(format, thread.take<u64>(values));
  } else {
    printf(format, thread.take<u32>(values));
  }
}

void print(Warp& warp, const Step& step) {
  for (int lane : LanesOf{warp.active}) {
    const Thread thread{warp, lane};
    const std::string format = thread.text(thread.argument<u64>(step.rows[0]));
    u64 values = thread.argument<u64>(step.rows[1]);
    for (size_t at = 0; at < format.size(); ++at) {
      const size_t end =
          format[at] == '%' ? format.find_first_of("%cdiouxXpeEfFgGaAs", at + 1) : format.npos;
      if (end == format.npos) {
        putchar(format[at]);
      } else {
        print_value(thread, format.substr(at, end + 1 - at), values);
        at = end;
      }
    }
  }
  fflush(stdout);
}

void fail_assertion(Warp& warp, const Step& step) {
  const Thread thread{warp, std::countr_zero(warp.active)};
  fail(cudaErrorAssert, "%s:%u: Assertion `%s` failed",
       thread.text(thread.argument<u64>(step.rows[1])).c_str(), thread.argument<u32>(step.rows[2]),
       thread.text(thread.argument<u64>(step.rows[0])).c_str());
}

}  // namespace

void build_system_call(Builder& builder, Word name, const std::vector<Operand>& arguments) {
  if (name != "vprintf" && name != "__assertfail") unsupported();
  Step& step = builder.emit(name == "vprintf" ? print : fail_assertion);
  std::copy(arguments.begin(), arguments.end(), step.rows);
}

}  // namespace sim
