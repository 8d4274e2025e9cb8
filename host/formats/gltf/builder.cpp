#include "formats/gltf/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>

#include "files/bytes.hpp"

namespace pliant::io::gltf {
namespace {

std::string type_of(std::size_t components) {
  return components == 1 ? "SCALAR" : components == 16 ? "MAT4" : fmt::format("VEC{}", components);
}

Json describe(std::size_t count, const Elements& elements, const std::optional<Range>& range) {
  Json accessor{{"componentType", elements.type}, {"count", count}, {"type", type_of(elements.components)}};
  if (elements.normalized) accessor["normalized"] = true;
  if (range) accessor.update({{"min", range->low}, {"max", range->high}});
  return accessor;
}

std::vector<std::uint16_t> narrowed(std::span<const Index> indices) {
  std::vector<std::uint16_t> narrow(indices.size());
  std::ranges::transform(indices, narrow.begin(), [](Index i) { return static_cast<std::uint16_t>(i); });
  return narrow;
}

/// The highest 16-bit index is reserved.
constexpr Index kNarrowIndices = 65535;
constexpr const char* kMeshopt = "EXT_meshopt_compression";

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

std::size_t Elements::stride(std::uint16_t use) const {
  const std::size_t size = components * size_of(type);
  return use == Builder::kVertices ? size + -size % 4 : size;
}

void set_listed(Json& gltf, const char* list, const char* extension, bool listed) {
  Json& names = gltf[list];
  if (!names.is_array()) names = Json::array();
  names.erase(std::remove(names.begin(), names.end(), extension), names.end());
  if (listed) names.push_back(extension);
  if (names.empty()) gltf.erase(list);
}

Builder::Builder(const std::filesystem::path& path, bool compress)
    : json{{"asset", {{"version", "2.0"}, {"generator", "Pliant"}, {"extras", {{kLinearColors, true}}}}}},
      compress_(compress),
      file_(path),
      data_(path),
      views_(path),
      accessors_(path) {}

double Builder::step_of(std::span<const float> values) const {
  constexpr int kDigits = std::numeric_limits<float>::digits;
  std::optional<int> least;
  for (std::size_t i = 0; compress_ && i < values.size(); ++i) {
    if (values[i] == 0) continue;
    int exponent = 0;
    const auto digits =
        static_cast<unsigned>(std::ldexp(std::abs(std::frexp(values[i], &exponent)), kDigits));
    const int lowest = exponent - kDigits + std::countr_zero(digits);
    least = std::min(least.value_or(lowest), lowest);
  }
  return least ? std::ldexp(1.0, *least) : 0;
}

void Builder::reserve_head(std::size_t bytes) {
  reserved_ = bytes + -bytes % 4;
  data_.write(std::string(reserved_, ' '));
}

std::size_t Builder::add(const char* list, Json entry) {
  json[list].push_back(std::move(entry));
  return json[list].size() - 1;
}

void Builder::require(const char* extension) { required_.insert(extension); }

std::size_t Builder::add_view(std::string_view bytes, Json view, const Packing& packing) {
  view.update({{"buffer", 0}, {"byteOffset", size()}, {"byteLength", bytes.size()}});
  const std::optional<PackedView> packed = compress_ ? encode_meshopt(bytes, packing) : std::nullopt;
  if (packed) {
    require(kMeshopt);
    view["extensions"][kMeshopt] = packed->description;
    view["extensions"][kMeshopt].update({{"buffer", 0}, {"byteOffset", size()}});
    view.update({{"buffer", 1}, {"byteOffset", unpacked_size_}});
    unpacked_size_ += bytes.size() + -bytes.size() % 4;
    bytes = packed->bytes;
  }
  check_room(bytes.size());
  data_.write(bytes);
  data_.write(std::string(-bytes.size() % 4, '\0'));
  return views_.add(view);
}

std::size_t Builder::add_array(std::string_view bytes, const Elements& elements, Use use,
                               const std::optional<Range>& range) {
  // Packing does as well on zeros.
  if (elements.sparse && !compress_) {
    if (const std::optional<std::size_t> sparse = add_if_sparse(bytes, elements.components, range)) {
      return *sparse;
    }
  }
  const std::size_t stride = elements.stride(use);
  Json accessor = describe(bytes.size() / stride, elements, range);
  // Positions have a range. A reader takes primitives with the same ones for one set of vertices.
  const std::string key = shares_ && use != kOther && !range ? accessor.dump().append(bytes) : "";
  if (const auto earlier = shared_.find(key); earlier != shared_.end()) return earlier->second;
  Json view = Json::object();
  if (use != kOther) view["target"] = use;
  if (stride != elements.stride(kOther)) view["byteStride"] = stride;
  accessor["bufferView"] = add_view(bytes, std::move(view), {stride, elements.step, use == kIndices});
  const std::size_t index = add_accessor(accessor);
  if (!key.empty()) shared_[key] = index;
  return index;
}

std::optional<std::size_t> Builder::add_if_sparse(std::string_view bytes, std::size_t components,
                                                  const std::optional<Range>& range) {
  const std::size_t count = bytes.size() / (components * sizeof(float));
  std::vector<Index> places;
  std::vector<float> values;
  std::vector<float> element(components);
  for (Index i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < components; ++k) {
      element[k] = load<float>(&bytes[(i * components + k) * sizeof(float)]);
    }
    if (std::ranges::all_of(element, [](float value) { return value == 0; })) continue;
    places.push_back(i);
    values.insert(values.end(), element.begin(), element.end());
  }
  if (4 * places.size() > 3 * count) return {};
  return add_sparse(count, places, values, components, range);
}

std::size_t Builder::add_sparse(std::size_t count, std::span<const Index> places,
                                std::span<const float> values, std::size_t components,
                                const std::optional<Range>& range) {
  Json accessor = describe(count, {kFloat, components}, range);
  if (places.empty()) return add_accessor(accessor);
  const bool narrow = count <= kNarrowIndices;
  const std::size_t view =
      narrow ? add_view(bytes_of<std::uint16_t>(narrowed(places))) : add_view(bytes_of(places));
  accessor["sparse"] = {
      {"count", places.size()},
      {"indices", {{"bufferView", view}, {"componentType", narrow ? kUnsignedShort : kUnsignedInt}}},
      {"values", {{"bufferView", add_view(bytes_of(values))}}}};
  return add_accessor(accessor);
}

std::size_t Builder::add_indices(std::span<const Index> indices, bool narrow) {
  if (narrow && std::ranges::all_of(indices, [](Index i) { return i < kNarrowIndices; })) {
    return add_array(bytes_of<std::uint16_t>(narrowed(indices)), {kUnsignedShort}, kIndices);
  }
  return add_array(bytes_of(indices), {kUnsignedInt}, kIndices);
}

Runs Builder::add_runs(std::string_view bytes, const Elements& elements, std::span<const std::size_t> starts,
                       std::span<const Range> ranges) {
  if (elements.type == kFloat && !elements.sparse && !compress_ && !shares_) {
    return {add_plain_runs(bytes, elements.components, starts, ranges)};
  }
  const std::size_t stride = elements.stride(kVertices);
  Runs runs;
  for (std::size_t r = 0; r + 1 < starts.size(); ++r) {
    runs.listed.push_back(add_array(bytes.substr(starts[r] * stride, (starts[r + 1] - starts[r]) * stride),
                                    elements, kVertices,
                                    ranges.empty() ? std::nullopt : std::optional(ranges[r])));
  }
  return runs;
}

std::size_t Builder::add_plain_runs(std::string_view bytes, std::size_t components,
                                    std::span<const std::size_t> starts, std::span<const Range> ranges) {
  check_room(bytes.size());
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
  data_.write(bytes);
  views_.add(views, runs);
  return accessors_.add(accessors, runs);
}

bool Builder::has_room(std::size_t bytes) const {
  return data_.size() + bytes <= std::numeric_limits<std::uint32_t>::max();
}

void Builder::check_room(std::size_t bytes) const {
  if (has_room(bytes)) return;
  fail("{}: this would take {:.1f} GiB, past GLB's limit of 4; write .pc2, .mdd or .npy", name(),
       static_cast<double>(data_.size() + bytes) / (1U << 30U));
}

void Builder::commit_json_alone() {
  std::string text = json.dump();
  text.append(-text.size() % 4, ' ');
  std::string head = "glTF";
  append(head, std::uint32_t{2});
  append(head, static_cast<std::uint32_t>(20 + text.size()));
  append(head, static_cast<std::uint32_t>(text.size()));
  file_.write(head + "JSON" + text);
  file_.commit();
}

void Builder::commit() {
  const std::size_t data_size = data_.size() - reserved_;
  if (data_size > 0) add("buffers", {{"byteLength", data_size}});
  if (unpacked_size_ > 0) {
    add("buffers", {{"byteLength", unpacked_size_}, {"extensions", {{kMeshopt, {{"fallback", true}}}}}});
  }
  for (const std::string& extension : required_) {
    for (const char* list : {"extensionsUsed", "extensionsRequired"}) {
      set_listed(json, list, extension.c_str(), true);
    }
  }
  // A skeleton without clips has no data, and glTF allows no list to be empty.
  if (data_size == 0 && accessors_.count == 0) return commit_json_alone();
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
