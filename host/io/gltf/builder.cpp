#include "io/gltf/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

#include "io/bytes.hpp"

namespace pliant::io::gltf {
namespace {

std::string type_of(std::size_t components) {
  return components == 1 ? "SCALAR" : fmt::format("VEC{}", components);
}

}  // namespace

Range range_of(std::span<const float> values, std::size_t components) {
  // Twelve running bounds, a multiple of any number of components, fill vectors and wait on nothing.
  constexpr std::size_t kRun = 12;
  std::array<float, kRun> low{};
  for (std::size_t k = 0; k < kRun; ++k) low[k] = values[k % components];
  std::array<float, kRun> high = low;
  const auto widen = [&](std::size_t k, float least, float most) {
    low[k] = std::min(low[k], least);
    high[k] = std::max(high[k], most);
  };
  std::size_t i = 0;
  for (; i + kRun <= values.size(); i += kRun) {
    for (std::size_t k = 0; k < kRun; ++k) widen(k, values[i + k], values[i + k]);
  }
  for (; i < values.size(); ++i) widen(i % kRun, values[i], values[i]);
  for (std::size_t k = components; k < kRun; ++k) widen(k % components, low[k], high[k]);
  return {{low.begin(), low.begin() + components}, {high.begin(), high.begin() + components}};
}

Builder::Builder(const std::filesystem::path& path)
    : json{{"asset", {{"version", "2.0"}, {"generator", "Pliant"}}}},
      file_(path),
      data_(path),
      views_(path),
      accessors_(path) {}

void Builder::reserve_head(std::size_t bytes) {
  reserved_ = bytes + -bytes % 4;
  data_.write(std::string(reserved_, ' '));
}

std::size_t Builder::add(const char* list, Json entry) {
  json[list].push_back(std::move(entry));
  return json[list].size() - 1;
}

std::size_t Builder::add_view(std::string_view bytes, Use use) {
  check_room(bytes.size());
  Json view{{"buffer", 0}, {"byteOffset", data_.size() - reserved_}, {"byteLength", bytes.size()}};
  if (use != kOther) view["target"] = use;
  data_.write(bytes);
  data_.write(std::string(-bytes.size() % 4, '\0'));
  return views_.add(view);
}

std::size_t Builder::add_floats(std::span<const float> values, std::size_t components, Use use,
                                const std::optional<Range>& range) {
  Json accessor{{"bufferView", add_view(bytes_of(values), use)},
                {"componentType", kFloat},
                {"count", values.size() / components},
                {"type", type_of(components)}};
  if (range) {
    accessor["min"] = range->low;
    accessor["max"] = range->high;
  }
  return add_accessor(accessor);
}

std::size_t Builder::add_runs(std::span<const float> values, std::size_t components,
                              std::span<const std::size_t> starts, std::span<const Range> ranges) {
  check_room(values.size_bytes());
  // Written as text, since a long animation of many primitives has very many.
  std::string views;
  std::string accessors;
  const std::string type = type_of(components);
  const std::size_t size = components * sizeof(float);
  const std::size_t runs = starts.size() - 1;
  for (std::size_t r = 0; r < runs; ++r) {
    const std::size_t count = starts[r + 1] - starts[r];
    fmt::format_to(std::back_inserter(views),
                   R"(,{{"buffer":0,"byteLength":{},"byteOffset":{},"target":{}}})", count * size,
                   data_.size() - reserved_ + starts[r] * size, int{kVertices});
    fmt::format_to(std::back_inserter(accessors),
                   R"(,{{"bufferView":{},"componentType":{},"count":{},"type":"{}")", views_.count + r,
                   int{kFloat}, count, type);
    if (!ranges.empty()) {
      fmt::format_to(std::back_inserter(accessors), R"(,"min":[{}],"max":[{}])",
                     fmt::join(ranges[r].low, ","), fmt::join(ranges[r].high, ","));
    }
    accessors += '}';
  }
  data_.write(bytes_of(values));
  views_.add(views, runs);
  return accessors_.add(accessors, runs);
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
  const std::size_t data_size = data_.size() - reserved_;
  add("buffers", {{"byteLength", data_size}});
  std::string before = json.dump();
  before.back() = ',';
  before += R"("accessors":[)";
  constexpr std::size_t kHeaders = 28;
  constexpr std::string_view kBetween = R"(],"bufferViews":[)";
  std::string after = "]}";
  std::size_t json_size =
      before.size() + accessors_.text.size() + kBetween.size() + views_.text.size() + after.size();
  const bool in_place = kHeaders + json_size <= reserved_;
  const std::size_t padding = in_place ? reserved_ - kHeaders - json_size : -json_size % 4;
  after.append(padding, ' ');
  json_size += padding;
  check_room(in_place ? 0 : kHeaders + json_size);

  std::string head = "glTF";
  append(head, std::uint32_t{2});
  append(head, static_cast<std::uint32_t>(kHeaders + json_size + data_size));
  append(head, static_cast<std::uint32_t>(json_size));
  append(after, static_cast<std::uint32_t>(data_size));
  after.append("BIN").push_back('\0');
  OutputFile& file = in_place ? data_ : file_;
  file.rewind();
  file.write(head + "JSON" + before);
  file.append(accessors_.text);
  file.write(kBetween);
  file.append(views_.text);
  file.write(after);
  if (!in_place) file.append(data_, reserved_);
  file.commit();
}

}  // namespace pliant::io::gltf
