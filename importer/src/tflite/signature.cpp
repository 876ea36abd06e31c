#include "tflite/signature.h"

#include <algorithm>
#include <map>
#include <set>

namespace hunch::tflite {
namespace {

using SignaturePorts = flatbuffers::Vector<flatbuffers::Offset<schema::SignaturePort>>;

std::vector<const schema::Signature*> signatures_of(File& file) {
  std::vector<const schema::Signature*> found;
  for (int64_t i = 0; i < count_of(file.root().signatures()); ++i) {
    found.push_back(&item_of(file.root().signatures(), i, "signature"));
    file.spend(sizeof(std::string) + text_of(found.back()->name()).size());
  }
  std::ranges::stable_partition(found, [](const auto* one) { return one->subgraph() == 0; });
  return found;
}

const schema::Signature* choose_signature(File& file, std::string_view name) {
  const std::vector<const schema::Signature*> all = signatures_of(file);
  if (name.empty() && all.size() <= 1) return all.empty() ? nullptr : all[0];
  const auto name_of = [](const schema::Signature* one) { return text_of(one->name()); };
  const auto found = std::ranges::find(all, name, name_of);
  if (!name.empty() && found != all.end()) return *found;
  const std::string names =
      join(all, ", ", [&](const auto* one) { return text("'{}'", name_of(one)); });
  require_argument(
      !name.empty(),
      "it has the signatures {}; choose one with --signature NAME, or with 'signature' in its "
      "import settings or options",
      names);
  fail(ErrorCode::invalid_argument, "it has no signature '{}'; it has {}", name,
       all.empty() ? "none" : names);
}

std::vector<EntryPort> entry_ports(File& file, const schema::Subgraph& subgraph,
                                   const Integers& tensors, const SignaturePorts* named,
                                   std::string_view kind) {
  std::vector<EntryPort> ports;
  const auto add = [&](std::string_view name, int64_t tensor, int64_t position) {
    const std::string_view own = text_of(item_of(subgraph.tensors(), tensor, "tensor").name());
    file.spend(sizeof(EntryPort) + name.size() + own.size());
    EntryPort& port = ports.emplace_back(
        EntryPort{std::string(name.empty() ? own : name), std::string(own), tensor, position});
    if (port.name == own) port.tensor_name.clear();
    if (port.name.empty()) port.name = text("{}_{}", kind, position);
  };
  std::map<int64_t, int64_t> positions;  // by tensor
  for (int64_t i = 0; const int64_t tensor : tensors) positions.emplace(tensor, i++);
  std::set<int64_t> covered;
  for (int64_t i = 0; i < count_of(named); ++i) {
    const schema::SignaturePort& port = item_of(named, i, kind);
    const auto position = positions.find(port.tensor());
    const bool is_first = covered.insert(port.tensor()).second;
    if (kind == "input" && (position == positions.end() || !is_first)) {
      fail(ErrorCode::invalid_model,
           "the signature's input '{}' has no input of the graph to itself", text_of(port.name()));
    }
    add(text_of(port.name()), port.tensor(), position == positions.end() ? -1 : position->second);
  }
  for (int64_t i = 0; i < std::ssize(tensors); ++i) {
    const int64_t tensor = tensors[static_cast<size_t>(i)];
    if (!covered.contains(tensor)) add({}, tensor, i);
  }
  return ports;
}

}  // namespace

std::vector<std::string> signature_names(File& file) {
  std::vector<std::string> names;
  for (const schema::Signature* one : signatures_of(file)) names.emplace_back(text_of(one->name()));
  return names;
}

EntryPoint find_entry(File& file, std::string_view signature) {
  const schema::Signature* chosen = choose_signature(file, signature);
  const int64_t index = chosen ? chosen->subgraph() : 0;
  const schema::Subgraph& subgraph = file.subgraph(index);
  return {index,
          entry_ports(file, subgraph, file.read(subgraph.inputs()),
                      chosen ? chosen->inputs() : nullptr, "input"),
          entry_ports(file, subgraph, file.read(subgraph.outputs()),
                      chosen ? chosen->outputs() : nullptr, "output")};
}

}  // namespace hunch::tflite
