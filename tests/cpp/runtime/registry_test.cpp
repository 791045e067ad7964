#include <test_ops/functions.h>
#include <test_ops/registry.h>

#include <cstring>

#include "check.h"

using namespace edgekern;

namespace {

int logged = 0;
const char* last_logged = "";

constexpr SizesType kOne[] = {1}, kPair[] = {2}, kSquare[] = {2, 2};
constexpr DimOrderType kTransposed[] = {1, 0};
constexpr float kData[] = {1, 2, 3, 4};

void test_look_up() {
  const Registry registry = test_ops::kernels();
  CHECK(registry.size() == 4 && registry.name(4) == nullptr);
  for (size_t i = 0; i < registry.size(); ++i) CHECK(registry.find(registry.name(i)));
  for (const char* name : {"", "test::sum", "test::sum.out ", "aten::sum.out"}) {
    CHECK(registry.find(name).error() == Error::OperatorMissing);
  }

  KernelContext context;
  CHECK(registry.call(context, "test::nothing") == Error::OperatorMissing);
  CHECK(std::strcmp(last_logged, "test::nothing") == 0);
  CHECK(Operator().call(context) == Error::OperatorMissing);

  edgekern_registry stale = registry.raw();
  ++stale.abi_version;
  CHECK(Registry(stale).call(context, "test::reserve", 1) == Error::VersionMismatch);
}

void test_boxed_and_typed_calls() {
  const Tensor terms[] = {{kData, kPair}, {kData + 2, kPair}}, bias(kData, kOne);
  const Value boxed_terms[] = {box(terms[0]), box(terms[1])};
  float data[3] = {};
  SizesType sizes[] = {3};
  Tensor out = Tensor::resizable(data, 3, sizes);
  KernelContext context;

  CHECK(test_ops::kernels().call(context, "test::sum.out", boxed_terms, bias, 2, out) == Error::Ok);
  CHECK(out.size(0) == 2 && data[0] == 10 && data[1] == 14);
  CHECK(&test_ops::test::sum_out(context, terms, std::nullopt, 0.5, out) == &out);
  CHECK(context.ok() && data[0] == 2 && data[1] == 3);
}

void test_a_refusal_names_its_cause() {
  const Operator sum = test_ops::kernels().find("test::sum.out");
  const Tensor good(kData, kSquare), transposed(kData, kSquare, kTransposed);
  const Tensor half(ScalarType::Half, kData, kSquare);
  const auto cause = [&](const Tensor& second) {
    const Value terms[] = {box(good), box(second)};
    const Value args[] = {box(terms), box(std::nullopt), box(1), box(good)};
    return sum.accepts(args, 4);
  };
  const int before = logged;
  CHECK(cause(good) == Error::Ok);
  CHECK(cause(half) == Error::DtypeUnsupported);
  CHECK(cause(transposed) == Error::LayoutUnsupported);
  CHECK(cause(good.on(Device::CUDA)) == Error::DeviceMismatch);
  CHECK(cause(good.on(static_cast<Device>(-1))) == Error::DeviceMismatch);
  CHECK(logged == before);

  KernelContext context;
  Tensor out = half;
  test_ops::test::sum_out(context, {&good, 1}, std::nullopt, 1, out);
  CHECK(context.failure_state() == Error::DtypeUnsupported && logged == before + 1);
}

void test_malformed_arguments() {
  const Operator sum = test_ops::kernels().find("test::sum.out");
  const Tensor good(kData, kSquare);
  const Value terms[] = {box(good)}, with_none[] = {box(std::nullopt)};
  KernelContext context;
  CHECK(sum.call(context, terms, std::nullopt, 1) == Error::InvalidArgument);
  CHECK(sum.call(context, terms, std::nullopt, "1", good) == Error::InvalidType);
  CHECK(context.status().argument == 2);
  CHECK(sum.call(context, with_none, std::nullopt, 1, good) == Error::InvalidType);

  const DimOrderType repeated[] = {0, 0}, beyond[] = {0, 200};
  const SizesType negative[] = {2, -2}, huge[] = {1 << 30, 1 << 30, 1 << 30};
  const SizesType too_many[kMaxDim + 1] = {};
  for (const Tensor& bad : {Tensor(kData, kSquare, repeated), Tensor(kData, kSquare, beyond),
                            Tensor(kData, negative), Tensor(kData, huge), Tensor(kData, too_many),
                            Tensor(static_cast<ScalarType>(99), kData, kSquare)}) {
    CHECK(sum.call(context, terms, std::nullopt, 1, bad) == Error::InvalidType);
  }
}

void test_every_type_and_new_results() {
  const Tensor vector(kData, kPair), square(kData, kSquare);
  const Value tensors[] = {box(std::nullopt), box(vector)};
  const int64_t ints[] = {0, 2};
  const double reals[] = {3};
  const bool flags[] = {false, true};
  Value args[] = {box(tensors),           box(ints),         box(reals), box(flags), box("hello"),
                  box(ScalarType::Float), box(std::nullopt), box(8),     box(true),  Value{}};
  KernelContext context;
  const Operator describe = test_ops::kernels().find("test::describe");
  CHECK(describe.call_boxed(context, args, 10) == Error::Ok && args[9].as.real == 123456789);
  args[5] = box(99);
  CHECK(describe.call_boxed(context, args, 10) == Error::InvalidType);

  Tensor row;
  CHECK(test_ops::kernels().call(context, "test::first_row", square, row) == Error::Ok);
  CHECK(row.sizes() == kPair && row.const_data_ptr() == kData);
}

void test_scratch_is_freed_after_each_call() {
  char scratch[100];
  KernelContext context(scratch, sizeof scratch);
  const Operator reserve = test_ops::kernels().find("test::reserve");
  CHECK(reserve.call(context, 101) == Error::MemoryAllocationFailed);
  CHECK(context.scratch_peak() == 101);
  CHECK(reserve.call(context, 100) == Error::Ok && reserve.call(context, 100) == Error::Ok);
}

}  // namespace

// Replaces the default hook.
void edgekern_platform_log(const char* operator_name, const edgekern_status*) {
  ++logged;
  last_logged = operator_name;
}

int main() {
  test_look_up();
  test_boxed_and_typed_calls();
  test_a_refusal_names_its_cause();
  test_malformed_arguments();
  test_every_type_and_new_results();
  test_scratch_is_freed_after_each_call();
  return check::finish();
}
