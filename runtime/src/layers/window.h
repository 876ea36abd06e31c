// The attributes that describe a sliding window, which convolutions and pools share.
#pragma once

#include "layers/operands.h"

namespace hunch {

enum class AutoPad { not_set, same_upper, same_lower, valid };

/// `kernel_shape`, `strides`, `dilations`, `pads` and `auto_pad`, then `others`.
std::vector<AttributeInfo> window_attributes(bool kernel_required,
                                             std::initializer_list<AttributeInfo> others);

/// The number of axes of `data` after the batch and the channels. Throws if there are none.
int spatial_rank(const Value& data, std::string_view name);

/// A list attribute of `count` numbers from `least` up; that many times `least` if it is absent.
/// The numbers are small enough that the product of two cannot overflow.
std::vector<int64_t> list_attribute(const Lowering& l, std::string_view name, int count,
                                    int64_t least);

/// The kernel extents of `weights` [M, C, kernel...], checked against `kernel_shape`.
std::vector<int64_t> kernel_of(const Lowering& l, const Value& weights);

/// From the attributes `strides`, `dilations` and `pads`, as far as the layer sets them.
WindowShape read_window(const Lowering& l, std::vector<int64_t> kernel);
AutoPad read_auto_pad(const Lowering& l);

/// How many input elements the window spans along spatial `axis`.
int64_t window_span(const WindowShape& window, int axis);
/// Shares `total` between the two ends of `axis`. An odd one goes to the end if `upper`.
void share_padding(WindowShape& window, int axis, Dim total, bool upper);

/// The number of places that the window takes along each of `extents`. Sets the window's padding
/// where `auto_pad` asks for that.
Dims slide(WindowShape& window, const Dims& extents, AutoPad auto_pad, bool ceil_mode = false);

/// [batch, channels, extents...]
Dims image_shape(Dim batch, Dim channels, const Dims& extents);

}  // namespace hunch
