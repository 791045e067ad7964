// The file transport, on copies of the weights.bin that it is given.
#include <edgekern/file_transport.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "check.h"

extern "C" void edgekern_platform_log(const char*, const edgekern_status*) {}

namespace {

constexpr char kPath[] = "copy.bin";
std::string good, other;
// Without the checksums.
size_t size;

std::string contents(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// In place, so that a transport that has it open sees the change.
void store(const std::string& bytes) { std::ofstream(kPath, std::ios::binary) << bytes; }

struct Open {
  explicit Open(const char* path = kPath, uint64_t limit = 0)
      : status(edgekern_file_transport_open(&file, path, limit, &transport)) {}
  ~Open() {
    if (!status.error) edgekern_file_transport_close(&file);
  }

  edgekern_error read(size_t offset, size_t bytes) {
    std::string to(bytes, 0);
    CHECK(!transport.start(transport.context, to.data(), offset, bytes).error);
    const edgekern_error error = transport.wait(transport.context, 0).error;
    CHECK(error || to == good.substr(offset, bytes));
    return error;
  }

  edgekern_file_transport file;
  edgekern_transport transport;
  const edgekern_status status;
};

void any_ranges_arrive_in_order() {
  store(good);
  Open open;
  std::mt19937 random(1);
  std::deque<std::pair<size_t, std::string>> flying;
  for (int round = 0; round < 12; ++round) {
    // Sometimes more than the queue holds.
    for (size_t count = random() % (round % 4 ? 8 : 600); count > 0; --count) {
      const size_t bytes = 1 + random() % (random() % 50 ? 5000 : size);
      auto& [offset, to] =
          flying.emplace_back(random() % (size - bytes + 1), std::string(bytes, 0));
      CHECK(!open.transport.start(open.transport.context, to.data(), offset, bytes).error);
    }
    const size_t pending = round == 11 ? 0 : random() % 5;
    CHECK(!open.transport.wait(open.transport.context, pending).error);
    for (; flying.size() > pending; flying.pop_front()) {
      const auto& [offset, to] = flying.front();
      CHECK(to == good.substr(offset, to.size()));
    }
    usleep(round % 3 ? 0 : 2000);  // Lets the thread fall asleep.
  }
  CHECK(!open.read(0, size) && !open.read(size - 1, 1));
  CHECK(open.read(size - 1, 2) == EDGEKERN_INVALID_EXTERNAL_DATA);
}

void what_is_no_weights_file_does_not_open() {
  CHECK(Open("missing").status.error == EDGEKERN_ACCESS_FAILED);
  CHECK(Open(nullptr).status.error == EDGEKERN_ACCESS_FAILED);
  CHECK(Open(".").status.error == EDGEKERN_ACCESS_FAILED);
  CHECK(mkfifo("pipe", 0600) == 0 && Open("pipe").status.error == EDGEKERN_ACCESS_FAILED);
  for (const size_t length : {size_t{0}, size_t{63}, size_t{64}, size, good.size() - 1}) {
    store(good.substr(0, length));
    CHECK(Open().status.error == EDGEKERN_INVALID_EXTERNAL_DATA);
  }
  for (size_t byte = 0; byte < 64; ++byte) {
    std::string bytes = good;
    bytes[byte] ^= 0x40;
    store(bytes);
    CHECK(Open().status.error ==
          (byte / 8 == 1 ? EDGEKERN_VERSION_MISMATCH : EDGEKERN_INVALID_EXTERNAL_DATA));
  }
}

void a_change_while_it_is_open_is_an_error() {
  store(good);
  Open open;
  const auto is_refused = [&](const std::string& bytes, size_t offset, size_t count) {
    store(bytes);
    return open.read(offset, count) == EDGEKERN_INVALID_EXTERNAL_DATA;
  };
  std::mt19937 random(2);
  for (int i = 0; i < 64; ++i) {
    std::string bytes = good;
    const size_t at = i % 8 ? random() % size : size + random() % (good.size() - size);
    bytes[at] ^= static_cast<char>(1 << i / 8);
    CHECK(at < size ? is_refused(bytes, at, 1) : is_refused(bytes, 0, size));
  }
  std::string swapped = good, negated = good, zeroed = good;
  std::swap_ranges(&swapped[5000], &swapped[5004], &swapped[5004]);
  for (size_t at = 4096 + 3; at < 8192; at += 4) negated[at] ^= '\x80';
  std::fill(zeroed.begin() + 64, zeroed.end(), 0);
  for (const std::string& bytes : {swapped, negated, zeroed, other, good.substr(0, size / 2)}) {
    CHECK(is_refused(bytes, 5000, 10));
  }
  store(good);
  CHECK(!open.read(0, size));
}

void a_file_that_shrinks_under_the_thread_leaves_nothing_in_flight() {
  store(good);
  Open open;
  edgekern_error error = EDGEKERN_OK;
  for (int round = 0; !error && round < 2; ++round) {
    std::string to(8 * size, 0);
    for (size_t i = 0; i < 8; ++i)
      open.transport.start(open.transport.context, &to[i * size], 0, size);
    CHECK(truncate(kPath, static_cast<off_t>(size / 2)) == 0);
    error = open.transport.wait(open.transport.context, 0).error;
    CHECK(error || to.substr(7 * size) == good.substr(0, size));
  }
  CHECK(error == EDGEKERN_INVALID_EXTERNAL_DATA);
}

void a_limit_is_never_exceeded() {
  store(good);
  Open open(kPath, 50 * size);
  const auto before = std::chrono::steady_clock::now();
  CHECK(!open.read(0, size));
  CHECK(std::chrono::steady_clock::now() - before >= std::chrono::milliseconds(19));
}

}  // namespace

int main() {
  good = contents("good.bin");
  other = contents("other.bin");
  good.copy(reinterpret_cast<char*>(&size), sizeof size, 16);
  any_ranges_arrive_in_order();
  what_is_no_weights_file_does_not_open();
  a_change_while_it_is_open_is_an_error();
  a_file_that_shrinks_under_the_thread_leaves_nothing_in_flight();
  a_limit_is_never_exceeded();
  return check::finish();
}
