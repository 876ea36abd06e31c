// Models of any size, in the forms that make a layout work hard.
#pragma once

#include <random>

#include "base/failure.h"
#include "hunch/model.h"

namespace hunch::test {

enum class Form { residual, nested_skips, random_skips, shared_mask, parallel };

inline constexpr std::pair<Form, const char*> all_forms[] = {
    {Form::residual, "residual blocks"},
    {Form::nested_skips, "nested skips, as in a U-Net"},
    {Form::random_skips, "skips of any length"},
    {Form::shared_mask, "one input read throughout"},
    {Form::parallel, "100 chains with cross links"}};

/// With `count` layers besides its ports and weights.
inline Model large_model(Form form, size_t count) {
  Model model;
  const TensorDescriptor image(DataType::float32, {1, 8, 32, 32});
  const Tensor weights = unwrap(Tensor::zeros(DataType::float32, {8, 8, 1, 1}));
  std::vector<OutputSlot*> made{unwrap(model.add_input("image", image))};
  std::minstd_rand random(static_cast<uint32_t>(count));
  for (size_t i = 0; i < count; ++i) {
    const size_t main = form == Form::parallel ? (i < 100 ? 0 : i - 99) : i;
    size_t skip = main;
    if (i % 4 == 3) {
      if (form == Form::residual) skip = i - 3;
      if (form == Form::nested_skips && 2 * i > count) skip = count - i;
      if (form == Form::random_skips) skip = random() % i;
      if (form == Form::shared_mask) skip = 0;
      if (form == Form::parallel && main > 10) skip = main - random() % 10;
    }
    const std::string name = "block" + std::to_string(i / 4) + "/layer" + std::to_string(i);
    Result<Layer*> layer =
        skip != main ? model.add_layer("Add", name, {made[main], made[skip]})
        : i % 2 == 1 ? model.add_layer("Relu", name, {made[main]})
                     : model.add_layer("Conv", name,
                                       {made[main], &model.add_constant(name + ".w", weights)});
    made.push_back(&unwrap(layer)->output());
    made.back()->set_descriptor(image);
  }
  unwrap(model.add_output("result", *made.back()));
  return model;
}

}  // namespace hunch::test
