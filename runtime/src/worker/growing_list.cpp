#include "worker/growing_list.h"

#include "base/failure.h"
#include "layers/common.h"

namespace hunch {

void append_last(Held& all, const Held& slice, const Allocator& allocator, Chores& chores) {
  const size_t bytes = slice.view().size_bytes();
  const size_t used = static_cast<size_t>(all.shape[0] - 1) * bytes;
  if (!all.storage.data() || used + bytes > all.storage.size())
    chores.grow(all.storage, allocator, 2 * used + bytes, used);
  all.data = all.storage.data();
  if (bytes == 0) return;
  chores.copy({all.storage.data() + used, slice.data, bytes});
  all.maximum[0] = static_cast<int64_t>(all.storage.size() / bytes);
}

void GrowingList::take_apart() {
  const auto count = static_cast<int>(stack_.shape[0]);
  cell_.set_form(Cell::Form::sequence, count);
  TensorView element(stack_.type, without_axis(stack_.shape, 0), nullptr);
  for (size_t i = 0; Held & item : std::span(cell_.items).first(static_cast<size_t>(count))) {
    element.data = stack_.data + i++ * element.size_bytes();
    item.show(element);
    item.maximum = without_axis(stack_.maximum, 0);
  }
}

void GrowingList::append(const Held& item, const Allocator& allocator, Chores& chores) {
  const bool is_stacked = cell_.form == Cell::Form::split;
  const int64_t count = is_stacked ? stack_.shape[0] : cell_.count;
  if (count == max_sequence_length) {
    fail(ErrorCode::limit_exceeded, "a sequence may have {} elements", max_sequence_length);
  }
  if (count > 0 && item.type != cell_.items[0].type) {
    fail(ErrorCode::invalid_model, "appends {} to a sequence of {}", to_string(item.type),
         to_string(cell_.items[0].type));
  }
  if (item.agent_axis < 0 && item.shape.rank() < max_rank &&
      (count == 0 || (is_stacked && item.shape == without_axis(stack_.shape, 0)))) {
    stack_.type = item.type;
    stack_.shape = with_axis(item.shape, 0, count + 1);
    stack_.maximum = with_axis(item.maximum, 0, 0);
    append_last(stack_, item, allocator, chores);
    cell_.set_form(Cell::Form::split, 1);
    cell_.split = {0, 1, false};
    cell_.items[0].show(stack_);
    cell_.items[0].maximum = stack_.maximum;
    return;
  }
  if (is_stacked) take_apart();
  cell_.set_form(Cell::Form::sequence, cell_.count + 1);
  Held& kept = cell_.items[static_cast<size_t>(count)];
  kept.storage.reserve(allocator, item.storage.size());
  chores.copy({kept.storage.data(), item.data, item.view().size_bytes()});
  kept.show({item.type, item.shape, kept.storage.data()});
  kept.maximum = item.maximum;
  kept.agent_axis = item.agent_axis;
}

void GrowingList::append(const Cell& added, const Allocator& allocator, Chores& chores) {
  for (const Held& item : std::span(added.items).first(static_cast<size_t>(added.count)))
    append(item, allocator, chores);
}

}  // namespace hunch
