// The DMA transport, on a made-up machine whose write-back cache does its worst.
#include <edgekern/dma_transport.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "check.h"

namespace {

constexpr size_t kLine = EDGEKERN_TRANSPORT_ALIGNMENT, kBuffer = 8 * kLine, kBuffers = 40;
constexpr size_t kRam = kBuffer * kBuffers, kFlash = 5000;
constexpr uintptr_t kFlashAddress = 0x90000000;

char flash_byte(size_t offset) { return static_cast<char>(offset % 251); }

struct Machine {
  // The core sees `cached`, where every line stays until it is invalidated. The DMA writes `ram`.
  alignas(kLine) char cached[kRam] = {};
  char ram[kRam] = {};
  bool is_dirty[kRam / kLine] = {};
  edgekern_dma_transport dma;
  size_t to = 0, from = 0, bytes = 0, most_bytes = 0;
  int parts_until_failure = -1;

  edgekern_transport transport() {
    edgekern_dma_driver driver{};
    driver.begin = [](void* self, auto... part) { static_cast<Machine*>(self)->begin(part...); };
    driver.idle = [](void* self) { static_cast<Machine*>(self)->interrupt(); };
    driver.invalidate = [](void* self, auto... at) { static_cast<Machine*>(self)->discard(at...); };
    driver.most_bytes = most_bytes;
    driver.context = this;
    return edgekern_dma_transport_init(&dma, kFlashAddress, kFlash, &driver);
  }

  void scribble(size_t buffer) {
    std::memset(cached + buffer * kBuffer, -1, kBuffer);
    std::fill_n(is_dirty + buffer * kBuffer / kLine, kBuffer / kLine, true);
  }

  void begin(void* place, uintptr_t address, size_t count) {
    CHECK(bytes == 0 && count > 0 && (most_bytes == 0 || count <= most_bytes));
    to = static_cast<size_t>(static_cast<char*>(place) - cached);
    from = address - kFlashAddress;
    bytes = count;
  }

  void interrupt() {
    if (bytes == 0) return;
    for (size_t i = 0; i < bytes; ++i) ram[to + i] = flash_byte(from + i);
    for (size_t line = to / kLine; line * kLine < to + bytes; ++line) {
      if (is_dirty[line]) std::memcpy(ram + line * kLine, cached + line * kLine, kLine);
    }
    bytes = 0;
    edgekern_dma_transport_done(&dma, parts_until_failure-- != 0);
  }

  // The core at once reads the lines again, as it may on speculation.
  void discard(void* address, size_t count) {
    const auto first = static_cast<size_t>(static_cast<char*>(address) - cached);
    CHECK(first % kLine == 0 && count % kLine == 0 && first % kBuffer + count <= kBuffer);
    std::memcpy(cached + first, ram + first, count);
    std::fill_n(is_dirty + first / kLine, count / kLine, false);
  }
};

struct Copy {
  char* to;
  size_t offset, bytes;

  bool has_arrived() const {
    for (size_t i = 0; i < bytes; ++i) {
      if (to[i] != flash_byte(offset + i)) return false;
    }
    return true;
  }
};

void copies_arrive_whenever_the_interrupts_come(size_t most_bytes) {
  static Machine machine;
  machine.most_bytes = most_bytes;
  const edgekern_transport transport = machine.transport();
  std::mt19937 random(1);
  std::vector<Copy> copies;
  for (size_t checked = 0; copies.size() < 2000;) {
    const size_t buffer = copies.size() % kBuffers, skipped = random() % 100;
    const Copy copy{machine.cached + buffer * kBuffer + skipped, random() % (kFlash - kBuffer),
                    1 + random() % (kBuffer - skipped)};
    machine.scribble(buffer);
    CHECK(!transport.start(transport.context, copy.to, copy.offset, copy.bytes).error);
    copies.push_back(copy);
    while (random() % 3 == 0) machine.interrupt();
    if (copies.size() - checked < kBuffers && random() % 16) continue;
    const size_t pending = random() % (copies.size() - checked);
    CHECK(!transport.wait(transport.context, pending).error);
    for (; checked < copies.size() - pending; ++checked) CHECK(copies[checked].has_arrived());
  }
  CHECK(!transport.wait(transport.context, 0).error && machine.bytes == 0);
}

void a_wait_leaves_later_copies_in_flight() {
  static Machine machine;
  const edgekern_transport transport = machine.transport();
  for (size_t i = 0; i < 3; ++i)
    transport.start(transport.context, machine.cached + i * kBuffer, i, 9);
  transport.wait(transport.context, 2);
  CHECK(machine.bytes == 9 && machine.from == 1);
}

void a_failure_is_reported_once_with_nothing_in_flight() {
  static Machine machine;
  machine.most_bytes = 100;
  const edgekern_transport transport = machine.transport();
  for (int part = 0; part < 9; ++part) {
    machine.parts_until_failure = part;
    for (size_t i = 0; i < 3; ++i) {
      transport.start(transport.context, machine.cached + i * kBuffer, i, 300);
    }
    CHECK(transport.wait(transport.context, 0).error == EDGEKERN_ACCESS_FAILED);
    CHECK(machine.bytes == 0);
    const Copy copy{machine.cached, static_cast<size_t>(7 + part), 300};
    transport.start(transport.context, copy.to, copy.offset, copy.bytes);
    CHECK(!transport.wait(transport.context, 0).error && copy.has_arrived());
  }
}

void without_a_driver_the_core_copies() {
  const char weights[] = "0123456789";
  char to[5] = "";
  edgekern_dma_transport dma;
  const edgekern_transport transport =
      edgekern_dma_transport_init(&dma, reinterpret_cast<uintptr_t>(weights), 10, nullptr);
  CHECK(!transport.start(transport.context, to, 6, 4).error);
  CHECK(!transport.wait(transport.context, 0).error && std::strcmp(to, "6789") == 0);
  CHECK(transport.start(transport.context, to, 7, 4).error == EDGEKERN_INVALID_EXTERNAL_DATA);
  CHECK(transport.start(transport.context, to, UINT64_MAX, 4).error);
}

}  // namespace

int main() {
  copies_arrive_whenever_the_interrupts_come(0);
  copies_arrive_whenever_the_interrupts_come(100);
  a_wait_leaves_later_copies_in_flight();
  a_failure_is_reported_once_with_nothing_in_flight();
  without_a_driver_the_core_copies();
  return check::finish();
}
