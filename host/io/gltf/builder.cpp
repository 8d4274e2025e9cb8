#include "io/gltf/builder.hpp"

#include <algorithm>
#include <limits>

#include "io/bytes.hpp"

namespace pliant::io::gltf {

Builder::Builder(const std::filesystem::path& path)
    : json{{"asset", {{"version", "2.0"}, {"generator", "Pliant"}}}},
      file_(path),
      data_(path),
      views_(path),
      accessors_(path) {}

std::size_t Builder::add(const char* list, Json entry) {
  json[list].push_back(std::move(entry));
  return json[list].size() - 1;
}

std::size_t Builder::add_view(std::string_view bytes, Use use) {
  check_room(bytes.size());
  Json view{{"buffer", 0}, {"byteOffset", data_.size()}, {"byteLength", bytes.size()}};
  if (use != kOther) view["target"] = use;
  data_.write(bytes);
  data_.write(std::string(-bytes.size() % 4, '\0'));
  return views_.add(view);
}

std::size_t Builder::add_floats(std::span<const float> values, std::size_t components, Use use,
                                bool with_bounds) {
  Json accessor{{"bufferView", add_view(bytes_of(values), use)},
                {"componentType", kFloat},
                {"count", values.size() / components},
                {"type", components == 1 ? "SCALAR" : fmt::format("VEC{}", components)}};
  for (std::size_t k = 0; with_bounds && k < components; ++k) {
    float low = values[k];
    float high = low;
    for (std::size_t i = k; i < values.size(); i += components) {
      low = std::min(low, values[i]);
      high = std::max(high, values[i]);
    }
    accessor["min"].push_back(low);
    accessor["max"].push_back(high);
  }
  return add_accessor(accessor);
}

std::size_t Builder::add_indices(std::span<const Index> indices) {
  return add_accessor({{"bufferView", add_view(bytes_of(indices), kIndices)},
                       {"componentType", kUnsignedInt},
                       {"count", indices.size()},
                       {"type", "SCALAR"}});
}

void Builder::check_room(std::size_t bytes) const {
  if (data_.size() + bytes <= std::numeric_limits<std::uint32_t>::max()) return;
  fail("{}: this would take {:.1f} GiB, past GLB's limit of 4; write .pc2, .mdd or .npy", name(),
       static_cast<double>(data_.size() + bytes) / (1U << 30U));
}

void Builder::commit() {
  add("buffers", {{"byteLength", data_.size()}});
  std::string before = json.dump();
  before.back() = ',';
  before += R"("accessors":[)";
  constexpr std::string_view kBetween = R"(],"bufferViews":[)";
  std::string after = "]}";
  std::size_t json_size =
      before.size() + accessors_.text.size() + kBetween.size() + views_.text.size() + after.size();
  after.append(-json_size % 4, ' ');
  json_size += -json_size % 4;
  check_room(28 + json_size);

  std::string head = "glTF";
  append(head, std::uint32_t{2});
  append(head, static_cast<std::uint32_t>(28 + json_size + data_.size()));
  append(head, static_cast<std::uint32_t>(json_size));
  append(after, static_cast<std::uint32_t>(data_.size()));
  after.append("BIN").push_back('\0');
  file_.write(head + "JSON" + before);
  file_.append(accessors_.text);
  file_.write(kBetween);
  file_.append(views_.text);
  file_.write(after);
  file_.append(data_);
  file_.commit();
}

}  // namespace pliant::io::gltf
