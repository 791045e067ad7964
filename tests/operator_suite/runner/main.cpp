// Usage: runner [--thin] [--show N] FILE...
// Replays each case in several settings, on each instruction set that this processor runs.
// With --thin, each case gets only a fifth of those combinations, and they take turns.
#include <edgekern/platform.h>
#include <ops/registry.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <thread>

#include "cpu/isa.h"
#include "verdict.h"

namespace {

using edgekern::cpu::Isa;

constexpr size_t kAmple = 8 << 20;

struct Setting {
  const char* name;
  Layout layout;
  Outputs outputs;
  size_t scratch, threads;
};

const Setting kSettings[] = {
    {"contiguous", Layout::contiguous, Outputs::exact, kAmple, 1},
    {"contiguous, resized, threads", Layout::contiguous, Outputs::resized, kAmple, 3},
    {"channels-last, resized, threads", Layout::channels_last, Outputs::resized, kAmple, 2},
    {"one order, resized, no scratch", Layout::shuffled, Outputs::resized, 0, 1},
    {"mixed orders, little scratch, threads", Layout::mixed, Outputs::exact, 3000, 3},
    {"outputs too small", Layout::contiguous, Outputs::too_small, kAmple, 1},
};

struct Options {
  bool is_thin = false;
  size_t shown = 3;
};

// Each operator runs in a process of its own. This is shared, to say where one was when it died.
struct Progress {
  size_t cases, calls;
  char place[1024];
};

// Tasks run last to first, so that none can count on another.
void parallel_for(void* pool, size_t count, edgekern_task task, void* state) {
  const size_t threads = std::min(count, *static_cast<size_t*>(pool));
  const auto work = [=](size_t first) {
    for (size_t i = first; i < count; i += threads) task(state, count - 1 - i);
  };
  std::vector<std::thread> helpers;
  for (size_t i = 1; i < threads; ++i) helpers.emplace_back(work, i);
  work(0);
  for (std::thread& helper : helpers) helper.join();
}

bool lacks_room(const Stack& stack) {
  return std::any_of(stack.tensors.begin(), stack.tensors.end(), [](const PlacedTensor& tensor) {
    const Slot& slot = tensor.slot;
    return slot.role == Role::output && tensor.capacity < slot.numel() * slot.element_size();
  });
}

std::string judge(const edgekern_operator& op, Outcome outcome, const Setting& setting,
                  Stack& stack) {
  static GuardedBytes ample(kAmple, 16);
  GuardedBytes little(setting.scratch == kAmple ? 0 : setting.scratch, 1);
  GuardedBytes& scratch = setting.scratch == kAmple ? ample : little;
  edgekern_resources resources{};
  resources.scratch = setting.scratch ? scratch.data() : nullptr;
  resources.scratch_size = setting.scratch;
  if (setting.threads > 1) {
    resources.parallel_for = parallel_for;
    resources.pool = &resources.threads;
    resources.threads = setting.threads;
  }
  if (outcome == Outcome::agrees && lacks_room(stack)) outcome = Outcome::refused;

  const edgekern_status status =
      edgekern_invoke(&op, &resources, stack.values.data(), stack.values.size());
  scratch.refill(status.scratch_peak);
  if (!scratch.is_intact()) return "the scratch memory has damaged guard bytes";
  if (std::string damage = find_damage(stack); !damage.empty()) return damage;
  if (outcome == Outcome::survives) return "";
  if (outcome == Outcome::refused) return status.error ? "" : "must be refused, but was not";
  if (status.error == EDGEKERN_MEMORY_ALLOCATION_FAILED && setting.scratch < kAmple) return "";
  if (status.error == EDGEKERN_OK) return find_disagreement(stack);
  return std::string("refused: ") + edgekern_error_name(status.error) + ": " + status.message;
}

// The first fault of a case, with `progress` saying where.
std::string replay(const edgekern_operator& op, const Case& call, const Options& options,
                   Progress& progress) {
  for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::neon, Isa::generic}) {
    if (!edgekern::cpu::use_isa(isa)) continue;
    for (const Setting& setting : kSettings) {
      if (++progress.calls % 5 != 0 && options.is_thin) continue;
      Stack stack(call, setting.layout, setting.outputs, progress.calls);
      std::snprintf(progress.place, sizeof progress.place, "%.*s\n    on %s, %s:%s",
                    static_cast<int>(call.description.size()), call.description.data(),
                    to_string(isa), setting.name, describe(stack).c_str());
      const std::string fault = judge(op, call.outcome, setting, stack);
      if (!fault.empty()) return fault;
    }
  }
  return "";
}

bool replay_file(const char* path, const Options& options, Progress& progress) {
  CaseFile file(path);
  const std::string name(file.name());
  const edgekern_registry registry = ops_kernels();
  edgekern_operator op;
  edgekern_find(&registry, name.c_str(), &op);
  size_t count = 0, failed = 0;
  for (Case call; file.read(call); ++count, ++progress.cases) {
    const std::string fault = replay(op, call, options, progress);
    if (!fault.empty() && failed++ < options.shown) {
      std::printf("%s%s\n    %s\n", name.c_str(), progress.place, fault.c_str());
    }
  }
  if (failed) std::printf("FAILED %s: %zu of %zu cases\n", name.c_str(), failed, count);
  return failed == 0;
}

}  // namespace

// Most refusals are meant, and the others are reported with their case.
extern "C" void edgekern_platform_log(const char*, const edgekern_status*) {}

int main(int count, char** words) {
  dup2(STDOUT_FILENO, STDERR_FILENO);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  Options options;
  int first = 1;
  for (; first + 1 < count && words[first][0] == '-'; ++first) {
    if (std::strcmp(words[first], "--thin") == 0) options.is_thin = true;
    if (std::strcmp(words[first], "--show") == 0) options.shown = std::atoi(words[++first]);
  }
  auto& progress = *static_cast<Progress*>(
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  constexpr int kFailed = 3;  // Sanitizers exit with 1.
  int operators = 0, failed = 0;
  for (int i = first; i < count; ++i, ++operators) {
    progress.calls = 0;  // It seeds the dim orders, which must not depend on the other files.
    if (fork() == 0) {
      const rlimit seconds{120, 120};  // Ends an endless loop.
      setrlimit(RLIMIT_CPU, &seconds);
      _exit(replay_file(words[i], options, progress) ? 0 : kFailed);
    }
    int status;
    wait(&status);
    failed += status != 0;
    if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == kFailed)) {
      const char* cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above";
      std::printf("CRASHED (%s) %s\n    %s\n", cause, words[i], progress.place);
    }
  }
  std::printf("%d of %d operators pass, in %zu cases\n", operators - failed, operators,
              progress.cases);
  return failed != 0;
}
