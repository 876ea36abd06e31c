// How the bands of a chain's nodes line up, and how large they are.
#include "backends/cpu/chain.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/row_blocks.h"

namespace hunch {
namespace {

using enum kernels::ProductInput;

int64_t divide_up(int64_t a, int64_t b) { return ceil_div(a, b).planned(); }

/// The bytes that a band should have together in memory, or kernels would move them one by one.
int64_t shortest_run(int64_t cache_bytes) { return cache_bytes / 1024; }

bool is_product(const Node& node) { return node.is(kernels::conv) || node.is(kernels::matmul); }

/// Whether `view` lies in planes of `plane` elements, each of which `axis` cuts into equal parts.
bool lines_up(const Value& view, int axis, Dim plane) {
  const Dim stride = view.stride(axis);
  const int64_t size = plane.planned();
  if (size <= 0 || !same(stride * view.dim(axis), plane)) return false;
  int64_t last = view.offset.planned() % size;
  if (!same(view.offset, plane * (view.offset.planned() / size) + last)) return false;
  for (const int other : varying_axes(view)) {
    const int64_t step = view.stride(other).planned();
    if (other == axis) continue;
    if (step < 0) return false;
    if (step < size) {
      last += (view.dim(other).planned() - 1) * step;
    } else if (!same(view.stride(other), plane * (step / size))) {
      return false;
    }
  }
  return last < stride.planned();
}

bool find_rows(Passage& passage, const std::vector<ChainLink>& links) {
  const auto stride = [&](const Access& access) {
    return access.view->stride(links[access.link].axis);
  };
  const Access& finest = *std::ranges::min_element(
      passage.accesses, {}, [&](const Access& access) { return stride(access).planned(); });
  passage.row = stride(finest);
  passage.plane = passage.row * finest.view->dim(links[finest.link].axis);
  if (passage.plane.planned() <= 0) return false;
  return std::ranges::all_of(passage.accesses, [&](Access& access) {
    access.rows = stride(access).planned() / passage.row.planned();
    const ChainLink& link = links[access.link];
    const int outer = links[finest.link].outer;
    return same(stride(access), passage.row * access.rows) &&
           lines_up(*access.view, link.axis, passage.plane) &&
           (outer < 0 || lines_up(*access.view, link.outer,
                                  finest.view->stride(outer) * finest.view->dim(outer)));
  });
}

/// Bands begin at multiples of this, so that Winograd's squares lie where they would without bands.
int64_t rows_together(const ChainLink& link) {
  const Node& node = *link.node;
  if (!node.is(kernels::conv) || link.axis != 2 || node.kernel->band_rows == 1) return 1;
  return node.kernel->band_rows * node.params<kernels::Window>().dilation[0];
}

int64_t flow_of(const Access& access, const std::vector<ChainLink>& links) {
  return links[access.link].step * access.reach.stride * access.rows;
}

void scale_steps(std::vector<ChainLink>& links, int64_t factor) {
  for (ChainLink& link : links) link.step *= factor;
}

/// Finds the least steps at which each buffer is read as fast as it is written.
bool balance_steps(Chain& chain) {
  std::vector<ChainLink>& links = chain.links;
  for (size_t i = 0; i < links.size(); ++i) {
    links[i].step = i == 0 ? 1 : 0;
    for (const auto& [buffer, passage] : chain.passages) {
      const auto own = std::ranges::find(passage.accesses, i, &Access::link);
      if (links[i].step > 0 || own == passage.accesses.end() || own == passage.accesses.begin()) {
        continue;
      }
      const int64_t rows = own->reach.stride * own->rows;
      scale_steps(links, rows / std::gcd(rows, flow_of(passage.accesses[0], links)));
      links[i].step = flow_of(passage.accesses[0], links) / rows;
    }
    const int64_t multiple = rows_together(links[i]);
    scale_steps(links, multiple / std::gcd(multiple, links[i].step));
    const auto is_whole = [](const ChainLink& link) { return link.step > link.extent().planned(); };
    if (links[i].step == 0 || std::any_of(links.data(), &links[i] + 1, is_whole)) return false;
  }
  return std::ranges::all_of(chain.passages, [&](const auto& entry) {
    const std::vector<Access>& accesses = entry.second.accesses;
    return std::ranges::all_of(accesses, [&](const Access& access) {
      return flow_of(access, links) == flow_of(accesses[0], links);
    });
  });
}

/// Lets each node run as far ahead as its readers need, and finds the rows that a round touches.
void find_leads(Chain& chain) {
  std::vector<ChainLink>& links = chain.links;
  for (size_t i = links.size(); i-- > 0;) {
    links[i].lead = 0;
    const auto found = chain.passages.find(links[i].node->outputs[0].buffer);
    if (found == chain.passages.end()) continue;
    const std::vector<Access>& accesses = found->second.accesses;
    const int64_t rows = std::ranges::find_if(accesses, [&](const Access& access) {
                           return access.link == i && access.writes;
                         })->rows;
    for (const Access& reader : accesses) {
      if (reader.writes || reader.link <= i) continue;
      const auto& [stride, span, pad] = reader.reach;
      const int64_t needed = ((links[reader.link].lead - 1) * stride + span - pad) * reader.rows;
      links[i].lead = std::max(links[i].lead, divide_up(needed, rows));
    }
    links[i].lead = divide_up(links[i].lead, rows_together(links[i])) * rows_together(links[i]);
  }
  for (auto& [buffer, passage] : chain.passages) {
    passage.flow = flow_of(passage.accesses[0], links);
    passage.low = INT64_MAX;
    passage.high = INT64_MIN;
    for (const Access& access : passage.accesses) {
      const ChainLink& link = links[access.link];
      const auto& [stride, span, pad] = access.reach;
      passage.low = std::min(passage.low, (link.lead * stride - pad) * access.rows);
      passage.high =
          std::max(passage.high, ((link.lead + link.step - 1) * stride + span - pad) * access.rows);
    }
    passage.high = std::max(passage.high, passage.low + passage.flow);
  }
}

/// Of one index along the link's axis.
int64_t bytes_for_index(Sketch& sketch, const Value& view, const ChainLink& link) {
  auto bytes = static_cast<int64_t>(size_of(sketch.buffer(view).type));
  for (const int axis : varying_axes(view)) {
    if (axis != link.axis && axis != link.outer) bytes *= view.dim(axis).planned();
  }
  return view.varies_along(link.axis) ? bytes : 0;
}

/// The operands of the busiest node, and the buffers that last from round to round.
int64_t find_footprint(Sketch& sketch, const Chain& chain) {
  int64_t busiest = 0;
  int64_t lasting = 0;
  for (const ChainLink& link : chain.links) {
    int64_t bytes = 0;
    for (const Access& access : accesses_along(*link.node, link.axis, 0)) {
      const auto found = chain.passages.find(access.view->buffer);
      const int64_t each = bytes_for_index(sketch, *access.view, link);
      if (found == chain.passages.end() || found->second.carried() == 0) {
        bytes += each * link.step * access.reach.stride;
      } else if (access.writes) {
        lasting += each * link.step * (found->second.high - found->second.low) / found->second.flow;
      }
    }
    busiest = std::max(busiest, bytes);
  }
  return busiest + lasting;
}

/// By how much the steps must grow for long runs in memory, for every product to have enough rows,
/// and for the carried rows to be fewer than the new ones.
int64_t least_factor(Sketch& sketch, const Chain& chain, int64_t cache_bytes) {
  int64_t factor = 1;
  for (const auto& [buffer, passage] : chain.passages) {
    if (passage.is_inner) factor = std::max(factor, divide_up(passage.carried(), passage.flow));
  }
  for (const ChainLink& link : chain.links) {
    const Node& node = *link.node;
    for (const Access& access : accesses_along(*link.node, link.axis, 0)) {
      const int64_t run = 4 * std::abs(access.view->stride(link.axis).planned()) * link.step;
      if (run > 0) factor = std::max(factor, divide_up(shortest_run(cache_bytes), run));
    }
    if (!is_product(node)) continue;
    const Value& out = node.outputs[0];
    const int64_t columns = out.dim(node.is(kernels::conv) ? 1 : -1).planned();
    const int64_t rows = bytes_for_index(sketch, out, link) / 4 / columns * link.step;
    // Each round reads the weights again, and Winograd's method has a row for 16 pixels.
    const bool heavy = sketch.buffer(node.inputs[product_weights]).planned_bytes() > 32'768;
    const int64_t pixels = node.kernel->band_rows * node.kernel->band_rows;
    const int64_t wanted = (pixels > 1 ? 24 * pixels : heavy ? 48 : 24) * cache_bytes >> 20;
    factor = std::max(factor, divide_up(wanted, std::max<int64_t>(rows, 1)));
  }
  return factor;
}

/// Whether every input that the chain writes is among `accesses`. Weights, say, do not move with
/// rows.
bool moves_with_chain(const Chain& chain, const Node& node, const std::vector<Access>& accesses) {
  return std::ranges::all_of(node.inputs, [&](const Value& input) {
    return !chain.passages.contains(input.buffer) ||
           std::ranges::count(accesses, &input, &Access::view) > 0;
  });
}

/// False if no round has whole bands and windows for every node.
bool find_rounds(Chain& chain) {
  int64_t last_full = INT64_MAX;
  chain.first_round = 0;
  chain.full_round = INT64_MIN;
  for (const ChainLink& link : chain.links) {
    chain.first_round = std::min(chain.first_round, -divide_up(link.lead, link.step));
    for (const Access& access : accesses_along(*link.node, link.axis, 0)) {
      const auto& [stride, span, pad] = access.reach;
      const int64_t begin = link.lead * stride - pad;
      const int64_t end = begin + (link.step - 1) * stride + span;
      const int64_t rest = access.view->dim(link.axis).planned() - end;
      chain.full_round = std::max(chain.full_round, divide_up(-begin, link.step * stride));
      last_full = std::min(last_full, -divide_up(-rest, link.step * stride));
    }
  }
  return chain.full_round < last_full;
}

}  // namespace

std::vector<Access> accesses_along(Node& node, int axis, size_t link) {
  Value& out = node.outputs[0];
  if (node.overwrites || node.outputs.size() != 1 || (node.kernel && node.kernel->band_rows == 0)) {
    return {};
  }
  std::vector<Access> accesses;
  const auto add = [&](Value& view, const Reach& reach = {}) {
    if (view) accesses.push_back({link, &view, false, reach});
  };
  if (node.is(kernels::conv) || node.is(kernels::pool)) {
    if (!node.kernel || (axis != 0 && (axis != 2 || !node.sizes[0].is_static()))) return {};
    const auto& window = node.params<kernels::Window>();
    const int64_t span = (window.kernel[0] - 1) * window.dilation[0] + 1;
    add(node.inputs[0],
        axis == 0 ? Reach() : Reach{window.stride[0], span, node.sizes[0].planned()});
    if (node.is(kernels::conv)) add(node.inputs[product_residual]);
  } else if (node.is(kernels::matmul)) {
    if (!node.kernel || axis == out.rank() - 1) return {};
    add(node.inputs[product_data]);
    add(node.inputs[product_residual]);
    // Weights that are stored narrow are shared by all matrices, and have axes of their own.
    Value& weights = node.inputs[product_weights];
    if (axis < out.rank() - 2 && node.inputs.size() == product_slope + 1) add(weights);
  } else {
    const bool has_rows = node.is(kernels::softmax) || node.is(kernels::normalize) ||
                          (node.is(reduce_stage) && !node.joins_pixels);
    const bool any_axis = node.is(kernels::map) || node.is(kernels::copy);
    if (!any_axis && !(has_rows && axis < out.rank() - 1)) return {};
    for (Value& input : node.inputs) {
      if (input.rank() >= out.rank()) add(input);
    }
  }
  accesses.push_back({link, &out, true});
  return accesses;
}

std::optional<std::vector<ChainLink>> extend_links(std::vector<ChainLink> links, Node& node) {
  ChainLink added{&node, -1};
  for (const ChainLink& link : links) {
    const Value& made = link.node->outputs[0];
    const auto read = std::ranges::find(node.inputs, made.buffer, &Value::buffer);
    if (read == node.inputs.end()) continue;
    const auto matching = [&](int wanted) {
      for (const int axis : varying_axes(*read)) {
        if ((read->stride(axis) * read->dim(axis)).planned() ==
            (made.stride(wanted) * made.dim(wanted)).planned()) {
          return axis;
        }
      }
      return -1;
    };
    added.axis = matching(link.axis);
    if (link.outer < 0) break;
    added.outer = matching(link.outer);
    if (added.outer < 0 || !same(read->dim(added.outer), made.dim(link.outer))) return std::nullopt;
    break;
  }
  if (added.axis < 0 || std::max(added.axis, added.outer) >= node.outputs[0].rank()) {
    return std::nullopt;
  }
  links.push_back(added);
  return links;
}

std::optional<Chain> schedule_chain(Sketch& sketch, std::vector<ChainLink> links,
                                    const Nodes& nodes, Uses& uses, int64_t cache_bytes) {
  Chain chain{std::move(links)};
  for (size_t i = 0; i < chain.links.size(); ++i) {
    const ChainLink& link = chain.links[i];
    const std::vector<Access> accesses = accesses_along(*link.node, link.axis, i);
    if (accesses.empty() || sketch.buffer(link.node->outputs[0]).preserved) return std::nullopt;
    if (!moves_with_chain(chain, *link.node, accesses)) return std::nullopt;
    if (link.outer >= 0) {
      const std::vector<Access> outer = accesses_along(*link.node, link.outer, i);
      const auto cuts_short = [&](const Access& access) {
        const int64_t run = 4 * std::abs(access.view->stride(link.outer).planned());
        return run > 0 && run < shortest_run(cache_bytes);
      };
      const bool slides = link.outer == 2 && !link.node->sizes.empty();
      if (outer.empty() || slides || std::ranges::any_of(outer, cuts_short) ||
          !moves_with_chain(chain, *link.node, outer)) {
        return std::nullopt;
      }
    }
    for (const Access& access : accesses) {
      if (access.writes || chain.passages.contains(access.view->buffer)) {
        chain.passages[access.view->buffer].accesses.push_back(access);
      }
    }
  }
  std::erase_if(chain.passages, [](const auto& entry) {
    return std::ranges::all_of(entry.second.accesses, &Access::writes);
  });
  for (auto& [index, passage] : chain.passages) {
    const auto is_listed = [&, &accesses = passage.accesses](bool writes, int user) {
      return std::ranges::any_of(accesses, [&](const Access& access) {
        return access.writes == writes &&
               chain.links[access.link].node == &nodes[static_cast<size_t>(user)];
      });
    };
    const Value& view = *passage.accesses[0].view;
    const Buffer& buffer = sketch.buffer(index);
    if (!find_rows(passage, chain.links)) return std::nullopt;
    passage.is_inner =
        buffer.kind == Buffer::Kind::temporary &&
        std::ranges::all_of(uses.readers(view), [&](int user) { return is_listed(false, user); }) &&
        std::ranges::all_of(uses.writers(view), [&](int user) { return is_listed(true, user); });
    chain.saving += static_cast<int64_t>(buffer.planned_bytes()) / (passage.is_inner ? 1 : 3);
  }
  if (!balance_steps(chain)) return std::nullopt;
  find_leads(chain);
  chain.carries = std::ranges::any_of(chain.passages,
                                      [](const auto& entry) { return entry.second.carried() > 0; });
  // Carried rows are copied and pass between threads, which only tall bands make up for.
  const int64_t room = chain.carries ? level_three_caches * cache_bytes / 2 : cache_bytes * 3 / 4;
  const int64_t fitting = room / std::max<int64_t>(find_footprint(sketch, chain), 1);
  const int64_t fifth = chain.links[0].extent().planned() / chain.links[0].step / 5;
  scale_steps(chain.links,
              std::max(least_factor(sketch, chain, cache_bytes), std::min(fitting, fifth)));
  find_leads(chain);
  chain.footprint = find_footprint(sketch, chain);
  if (!find_rounds(chain)) return std::nullopt;
  return chain;
}

}  // namespace hunch
