#include "formats/gltf/document.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "files/bytes.hpp"
#include "files/file_log.hpp"
#include "files/text.hpp"

namespace pliant::io::gltf {
namespace {

namespace fs = std::filesystem;

std::string decode_data_uri(const JsonView& uri) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<unsigned, 256> values{};
  values.fill(64);
  for (unsigned i = 0; i < kAlphabet.size(); ++i) values[static_cast<unsigned char>(kAlphabet[i])] = i;

  const std::size_t mark = uri.text().find(";base64,");
  if (mark == std::string::npos) uri.error("a data URI must be base64");
  std::string bytes;
  unsigned bits = 0;
  unsigned held = 0;
  for (const char c : std::string_view(uri.text()).substr(mark + 8)) {
    if (c == '=' || is_space(c)) continue;
    const unsigned value = values[static_cast<unsigned char>(c)];
    if (value == 64) uri.error("the data URI is not valid base64");
    bits = bits << 6U | value;
    held += 6;
    if (held >= 8) bytes.push_back(static_cast<char>(bits >> (held -= 8)));
  }
  return bytes;
}

std::string percent_decoded(std::string_view uri) {
  std::string text;
  for (std::size_t i = 0; i < uri.size(); ++i) {
    unsigned byte = 0;
    const char* digits = uri.data() + i + 1;
    const bool escape = uri[i] == '%' && i + 2 < uri.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    text.push_back(escape ? static_cast<char>(byte) : uri[i]);
    if (escape) i += 2;
  }
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

bool suits(std::size_t components, std::size_t needed) {
  return needed == 0 ? components == 3 || components == 4 : components == needed;
}

std::size_t component_size(const JsonView& type) {
  const std::size_t value = type.count();
  if (value < kByte || value > kFloat || value == kUnsignedShort + 1) {
    type.error("{} is not a component type", value);
  }
  return size_of(value);
}

double component(const char* at, std::size_t type, bool normalized) {
  const auto scaled = [&]<class T>(T value) {
    return normalized ? std::max(-1.0, value / static_cast<double>(std::numeric_limits<T>::max()))
                      : static_cast<double>(value);
  };
  switch (type) {
    case kByte:
      return scaled(load<std::int8_t>(at));
    case kUnsignedByte:
      return scaled(load<std::uint8_t>(at));
    case kShort:
      return scaled(load<std::int16_t>(at));
    case kUnsignedShort:
      return scaled(load<std::uint16_t>(at));
    case kUnsignedInt:
      return scaled(load<std::uint32_t>(at));
    default:
      return load<float>(at);
  }
}

/// A small range is read at once. A mesh keeps its file for its rig, and a session keeps more meshes than a
/// process may have open files.
Bytes bytes_in(std::shared_ptr<const InputFile> file, std::size_t offset, std::size_t size) {
  constexpr std::size_t kSmall = std::size_t{8} << 20U;
  if (size > kSmall) return {.file = std::move(file), .offset = offset, .size = size};
  return {.memory = std::make_shared<const std::string>(file->read(offset, size)), .size = size};
}

bool is_supported(const std::string& extension) {
  constexpr std::array kKnown{"KHR_mesh_quantization",   "KHR_draco_mesh_compression",
                              "EXT_meshopt_compression", "KHR_meshopt_compression",
                              "EXT_mesh_gpu_instancing", "KHR_lights_punctual",
                              "KHR_animation_pointer"};
  return std::find(kKnown.begin(), kKnown.end(), extension) != kKnown.end() || extension.starts_with("VRM") ||
         extension.find("_materials_") != std::string::npos ||
         extension.find("_texture_") != std::string::npos;
}

}  // namespace

std::size_t size_of(std::size_t type) { return type <= kUnsignedByte ? 1 : type <= kUnsignedShort ? 2 : 4; }

std::size_t component_count(const std::string& type) {
  return type == "SCALAR" ? 1
         : type == "VEC2" ? 2
         : type == "VEC3" ? 3
         : type == "VEC4" ? 4
         : type == "MAT4" ? 16
                          : 0;
}

std::optional<JsonView> extension_of(const JsonView& owner, const char* name) {
  if (!owner.has("extensions") || !owner["extensions"].has(name)) return {};
  return owner["extensions"][name];
}

std::string Bytes::read(std::size_t first, std::size_t count) const {
  return file ? file->read(offset + first, count) : memory->substr(offset + first, count);
}

void Accessor::decode(const char* bytes, double* values) const {
  const std::size_t size = element_size_ / components_;
  for (std::size_t k = 0; k < components_; ++k) values[k] = component(bytes + k * size, type_, normalized_);
}

std::vector<double> Accessor::read(std::size_t first, std::size_t count) const {
  if (first > count_ || count > count_ - first) {
    json_.error("{} elements are needed, but there are {}", first + count, count_);
  }
  std::vector<double> values(count * components_);
  if (dense_ && count > 0) {
    const std::string bytes = dense_->read(first * stride_, (count - 1) * stride_ + element_size_);
    for (std::size_t i = 0; i < count; ++i) decode(&bytes[i * stride_], &values[i * components_]);
  }
  const auto begin = std::lower_bound(sparse_indices_.begin(), sparse_indices_.end(), first);
  const std::span sparse(begin, std::lower_bound(begin, sparse_indices_.end(), first + count));
  if (!sparse.empty()) {
    const auto skipped = static_cast<std::size_t>(begin - sparse_indices_.begin());
    const std::string bytes = sparse_values_.read(skipped * element_size_, sparse.size() * element_size_);
    for (std::size_t i = 0; i < sparse.size(); ++i) {
      decode(&bytes[i * element_size_], &values[(sparse[i] - first) * components_]);
    }
  }
  return values;
}

void Accessor::for_each_nonzero(const std::function<void(std::size_t, double)>& visit) const {
  if (!dense_) {
    const std::string bytes =
        sparse_indices_.empty() ? "" : sparse_values_.read(0, sparse_indices_.size() * element_size_);
    for (std::size_t i = 0; i < sparse_indices_.size(); ++i) {
      const double value = component(&bytes[i * element_size_], type_, normalized_);
      if (value != 0) visit(sparse_indices_[i], value);
    }
    return;
  }
  constexpr std::size_t kAtOnce = 16384;
  for (std::size_t first = 0; first < count_; first += kAtOnce) {
    const std::vector<double> values = read(first, std::min(kAtOnce, count_ - first));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] != 0) visit(first + i, values[i]);
    }
  }
}

Document::Document(const fs::path& path) : name_(path.string()), folder_(fs::absolute(path).parent_path()) {
  read_container(path);
  const std::string& version = root()["asset"]["version"].text();
  if (!version.starts_with("2.")) {
    root().error("this is glTF {}, and only version 2 can be read", excerpt(version));
  }
  for (const JsonView& extension : root().list("extensionsRequired")) {
    if (!is_supported(extension.text())) {
      extension.error("the file needs the extension {}; export it again without that",
                      excerpt(extension.text()));
    }
  }
  if (length("nodes") > kMaxNodes) root().error("the nodes are past the limit of {}", kMaxNodes);
  buffers_.resize(length("buffers"));
  // Now, so that whoever reads the model knows all the files that its clips may later come from. A buffer
  // that stands in for compressed views is never read.
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    const JsonView json = root()["buffers"].at(index);
    if (json.has("uri") && !json.has("extensions")) buffer(index);
  }
}

void Document::parse(std::string_view text) {
  // A parsed value takes some tens of bytes, however short its text.
  if (text.size() > kMaxJsonValues &&
      static_cast<std::size_t>(std::count(text.begin(), text.end(), ',')) > kMaxJsonValues) {
    fail("{}: the values in its JSON are past the limit of {}", name_, kMaxJsonValues);
  }
  json_ = parse_json(text, name_);
}

void Document::read_container(const fs::path& path) {
  const auto file = std::make_shared<const InputFile>(path);
  total_bytes_ = file->size();
  if (file->size() < 4 || file->read(0, 4) != "glTF") {
    check_json_size(file->size(), file->name());
    parse(read_text(path));
    return;
  }
  const std::string header = file->read(0, 20);
  if (const auto version = load<std::uint32_t>(&header[4]); version != 2) {
    fail("{}: this is GLB version {}, and only version 2 can be read", name_, version);
  }
  const std::size_t stated = load<std::uint32_t>(&header[8]);
  if (stated > file->size()) {
    fail("{}: the file is cut short: it has {} of its {} bytes", name_, file->size(), stated);
  }
  if (header.substr(16) != "JSON") fail("{}: the first chunk is not JSON", name_);
  const std::size_t json_size = load<std::uint32_t>(&header[12]);
  check_json_size(json_size, name_);
  parse(file->read(20, json_size));

  if (const std::size_t at = 20 + json_size; at + 8 <= stated) {
    const std::string chunk = file->read(at, 8);
    const std::size_t size = load<std::uint32_t>(chunk.data());
    if (size > file->size() - at - 8) {
      fail("{}: the binary chunk claims {} bytes, more than the file holds", name_, size);
    }
    if (chunk.substr(4, 3) == "BIN") embedded_ = bytes_in(file, at + 8, size);
  }
}

JsonView Document::entry(const char* list, const JsonView& index) const {
  const std::size_t position = index.count(length(list));
  return root()[list].at(position);
}

fs::path Document::resolve(const JsonView& uri) const {
  const std::string relative = percent_decoded(uri.text());
  const auto refuse = [&] {
    uri.error("{} is not a file within the model's folder; move it there", excerpt(uri.text()));
  };
  const fs::path normal = fs::path(relative).lexically_normal();
  if (relative.empty() || relative.find('\0') != std::string::npos ||
      relative.find(':') < relative.find('/') || normal.is_absolute() || *normal.begin() == "..") {
    refuse();
  }
  std::error_code error;
  log_read(folder_ / normal);
  const fs::path folder = fs::canonical(folder_, error);
  fs::path file = fs::canonical(folder / normal, error);
  if (error) uri.error("{} cannot be read: {}", excerpt(relative), error.message());
  if (*file.lexically_relative(folder).begin() == ".." || !fs::is_regular_file(file, error)) refuse();
  return file;
}

const Bytes& Document::buffer(std::size_t index) {
  std::optional<Bytes>& slot = buffers_[index];
  if (slot) return *slot;
  const JsonView json = root()["buffers"].at(index);
  std::string holder = json.has("uri") ? "its data" : name_;
  Bytes bytes;
  if (!json.has("uri")) {
    if (!embedded_) json.error("there is no \"uri\", and the file has no binary chunk");
    bytes = *embedded_;
  } else if (json["uri"].text().starts_with("data:")) {
    bytes.memory = std::make_shared<const std::string>(decode_data_uri(json["uri"]));
    bytes.size = bytes.memory->size();
  } else {
    const auto file = std::make_shared<const InputFile>(resolve(json["uri"]));
    holder = file->name();
    bytes = bytes_in(file, 0, file->size());
    total_bytes_ += bytes.size;
  }
  if (const std::size_t stated = json["byteLength"].count(); stated > bytes.size) {
    json.error("it claims {} bytes, but {} holds {}; it may be cut short", stated, holder, bytes.size);
  }
  return slot.emplace(std::move(bytes));
}

Bytes Document::range(const JsonView& json) {
  Bytes bytes = buffer(json["buffer"].count(buffers_.size()));
  const std::size_t offset = json.count_or("byteOffset", 0);
  const std::size_t size = json["byteLength"].count();
  if (offset + size > bytes.size) {
    json.error("it ends at byte {}, but its buffer holds {}", offset + size, bytes.size);
  }
  bytes.offset += offset;
  bytes.size = size;
  return bytes;
}

std::string Document::read_packed(const Bytes& bytes, const JsonView& extension) {
  packed_bytes_ += bytes.size;
  if (packed_bytes_ > total_bytes_) {
    extension.error("the compressed views claim more bytes than the files hold");
  }
  return bytes.read(0, bytes.size);
}

Bytes Document::view(std::size_t index) {
  const JsonView json = root()["bufferViews"].at(index);
  std::optional<JsonView> packed = extension_of(json, "EXT_meshopt_compression");
  if (!packed) packed = extension_of(json, "KHR_meshopt_compression");
  if (packed && !meshopt_views_.contains(index)) {
    const auto data =
        std::make_shared<const std::string>(decode_meshopt(read_packed(range(*packed), *packed), *packed));
    meshopt_views_[index] = {.memory = data, .size = data->size()};
    unpacked_bytes_ += data->size();
  }
  return packed ? meshopt_views_[index] : range(json);
}

/// The bytes of the view that `owner` names, from its own offset on.
Bytes Document::view(const JsonView& owner, std::size_t needed) {
  Bytes bytes = view(owner["bufferView"].count(length("bufferViews")));
  const std::size_t size = bytes.size;
  const std::size_t skipped = owner.count_or("byteOffset", 0);
  if (skipped + needed > size) {
    owner.error("it claims {} bytes, more than the {} of its buffer view", skipped + needed, size);
  }
  bytes.offset += skipped;
  bytes.size = size - skipped;
  return bytes;
}

Accessor Document::accessor(const JsonView& index, std::size_t components, bool read_whole) {
  Accessor a(entry("accessors", index));
  const JsonView& json = a.json_;
  a.count_ = json["count"].count(std::size_t{1} << 48U);
  a.components_ = component_count(json["type"].text());
  if (!suits(a.components_, components)) {
    index.error("its accessor has the type {}, which does not suit it", excerpt(json["type"].text()));
  }
  a.stride_ = a.element_size_ = a.components_ * component_size(json["componentType"]);
  a.type_ = json["componentType"].count();
  a.normalized_ = json.has("normalized") && json["normalized"].boolean();

  if (json.has("bufferView")) {
    const JsonView layout = entry("bufferViews", json["bufferView"]);
    a.stride_ = std::max(a.element_size_, layout.has("byteStride") ? layout["byteStride"].count(256) : 0);
    a.dense_ = view(json, a.count_ == 0 ? 0 : (a.count_ - 1) * a.stride_ + a.element_size_);
  }
  if (json.has("sparse")) {
    const JsonView sparse = json["sparse"];
    const std::size_t count = sparse["count"].count(a.count_ + 1);
    const JsonView type = sparse["indices"]["componentType"];
    const std::size_t size = component_size(type);
    const std::string bytes = view(sparse["indices"], count * size).read(0, count * size);
    for (std::size_t i = 0; i < count; ++i) {
      const double at = component(&bytes[i * size], type.count(), false);
      if (!(at >= 0 && at < static_cast<double>(a.count_)) ||
          (i > 0 && static_cast<std::size_t>(at) <= a.sparse_indices_.back())) {
        sparse.error("the indices must rise, and stay below {}", a.count_);
      }
      a.sparse_indices_.push_back(static_cast<std::size_t>(at));
    }
    a.sparse_values_ = view(sparse["values"], count * a.element_size_);
  }
  if (read_whole && a.count_ > total_bytes_ + unpacked_bytes_) {
    json.error("it claims {} elements, more than the file holds", a.count_);
  }
  return a;
}

bool Document::is_draco(const JsonView& primitive) {
  return extension_of(primitive, "KHR_draco_mesh_compression").has_value();
}

const DracoPrimitive& Document::draco(const JsonView& primitive) {
  const JsonView extension = primitive["extensions"]["KHR_draco_mesh_compression"];
  const std::size_t index = extension["bufferView"].count();
  if (!draco_views_.contains(index)) {
    draco_views_[index] = decode_draco(read_packed(view(extension, 0), extension), extension);
    for (const auto& [id, array] : draco_views_[index].attributes) unpacked_bytes_ += array.bytes->size();
  }
  return draco_views_[index];
}

/// Exporters often state the counts from before Draco joined or split vertices, so its own are taken.
Accessor Document::accessor_of(const DecodedArray& array, const JsonView& index) const {
  Accessor a(entry("accessors", index));
  a.count_ = array.count;
  a.components_ = array.components;
  a.type_ = array.component_type;
  a.normalized_ = a.json_.has("normalized") && a.json_["normalized"].boolean();
  a.stride_ = a.element_size_ = a.components_ * size_of(a.type_);
  a.dense_ = Bytes{.memory = array.bytes, .size = array.bytes->size()};
  return a;
}

Accessor Document::attribute(const JsonView& primitive, const char* name, std::size_t components) {
  const JsonView index = primitive["attributes"][name];
  const std::optional<JsonView> extension = extension_of(primitive, "KHR_draco_mesh_compression");
  if (!extension || !(*extension)["attributes"].has(name)) return accessor(index, components);
  const JsonView id = (*extension)["attributes"][name];
  const std::map<std::size_t, DecodedArray>& arrays = draco(primitive).attributes;
  const auto found = arrays.find(id.count());
  if (found == arrays.end() || !suits(found->second.components, components)) {
    id.error("the Draco data has no such attribute, or one of another type");
  }
  return accessor_of(found->second, index);
}

std::optional<Accessor> Document::indices(const JsonView& primitive) {
  if (is_draco(primitive)) {
    return accessor_of(draco(primitive).indices,
                       primitive.has("indices") ? primitive["indices"] : primitive["attributes"]["POSITION"]);
  }
  if (!primitive.has("indices")) return {};
  return accessor(primitive["indices"], 1);
}

std::vector<Appearance::Image> Document::images() {
  const std::vector<JsonView> list = root().list("images");
  // Any number of them may name one view.
  std::size_t bytes = 0;
  for (const JsonView& json : list) {
    if (json.has("uri") || !json.has("bufferView") || json["bufferView"].count() >= length("bufferViews")) {
      continue;
    }
    bytes += std::min(entry("bufferViews", json["bufferView"]).count_or("byteLength", 0), total_bytes_);
    if (bytes > kMaxImageBytes) json.error("the images are past the limit of {} bytes", kMaxImageBytes);
  }
  std::vector<Appearance::Image> all;
  all.reserve(list.size());
  for (const JsonView& json : list) all.push_back(image(json));
  return all;
}

Appearance::Image Document::image(const JsonView& image) {
  Appearance::Image result;
  result.name = image.text_or("name");
  try {
    if (!image.has("uri")) {
      const Bytes bytes = view(image, 0);
      result.bytes = bytes.read(0, bytes.size);
    } else if (image["uri"].text().starts_with("data:")) {
      result.bytes = decode_data_uri(image["uri"]);
    } else {
      result.file = resolve(image["uri"]);
    }
  } catch (const InputError& error) {
    result.problem = error.what();
  }
  return result;
}

}  // namespace pliant::io::gltf
