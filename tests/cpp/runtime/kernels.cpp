#include <test_ops/kernels.h>

using namespace edgekern;

Tensor& test::native::sum_out(KernelContext& context, TensorList terms,
                              const std::optional<Tensor>& bias, const Scalar& scale, Tensor& out) {
  EDGEKERN_CHECK(context, resize_tensor(out, terms[0].sizes()) == Error::Ok, InvalidArgument, out,
                 "out is too small");
  for (ptrdiff_t i = 0; i < out.numel(); ++i) {
    float sum = bias ? bias->const_data_ptr<float>()[0] : 0;
    for (const Tensor term : terms) sum += term.const_data_ptr<float>()[i];
    out.mutable_data_ptr<float>()[i] = sum * scale.to<float>();
  }
  return out;
}

// One decimal digit from each argument, so that any mix-up shows in the result.
double test::native::describe(KernelContext&, OptionalTensorList tensors, IntArrayRef ints,
                              ArrayRef<double> reals, ArrayRef<bool> flags, std::string_view text,
                              ScalarType dtype, std::optional<MemoryFormat> format, double real,
                              bool flag) {
  const double digits[] = {tensors[0] ? 9 : static_cast<double>(tensors[1]->dim()),
                           static_cast<double>(ints.back()),
                           reals.front(),
                           flags[1] ? 4. : 0.,
                           static_cast<double>(text.size()),
                           static_cast<double>(dtype),
                           format ? static_cast<double>(*format) : 7.,
                           real,
                           flag ? 9. : 0.};
  double number = 0;
  for (const double digit : digits) number = number * 10 + digit;
  return number;
}

void test::native::reserve(KernelContext& context, int64_t bytes) {
  context.allocate_temp(static_cast<size_t>(bytes), 1);
}

Tensor test::native::first_row(KernelContext&, const Tensor& self) {
  return {self.dtype(), self.const_data_ptr(), {self.sizes().data() + 1, self.sizes().size() - 1}};
}
