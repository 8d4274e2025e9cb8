#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/json.hpp"
#include "mesh/appearance.hpp"

// glTF 2.0's storage: the container, buffers, views and accessors.
//
// Binary data stays in its file and is read in ranges, so that a long animation is never in memory whole.

namespace pliant::io::gltf {

enum ComponentType : std::uint16_t {
  kByte = 5120,
  kUnsignedByte = 5121,
  kShort = 5122,
  kUnsignedShort = 5123,
  kUnsignedInt = 5125,
  kFloat = 5126,
};

/// A checked range of a file, or of a decoded data URI.
struct Bytes {
  std::shared_ptr<const InputFile> file{};
  std::shared_ptr<const std::string> memory{};
  std::size_t offset = 0;
  std::size_t size = 0;

  [[nodiscard]] std::string read(std::size_t first, std::size_t count) const;
};

class Accessor {
 public:
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t components() const { return components_; }
  [[nodiscard]] const JsonView& json() const { return json_; }

  /// `count` elements from `first`, with normalised integers scaled and sparse values applied.
  [[nodiscard]] std::vector<double> read(std::size_t first, std::size_t count) const;
  [[nodiscard]] std::vector<double> read() const { return read(0, count_); }

 private:
  friend class Document;
  explicit Accessor(JsonView json) : json_(std::move(json)) {}
  void decode(const char* bytes, double* values) const;

  JsonView json_;
  std::size_t count_ = 0;
  std::size_t components_ = 0;
  std::size_t type_ = kFloat;
  bool normalized_ = false;
  std::size_t element_size_ = 0;
  std::size_t stride_ = 0;
  std::optional<Bytes> dense_;
  std::vector<std::size_t> sparse_indices_;
  Bytes sparse_values_;
};

class Document {
 public:
  explicit Document(const std::filesystem::path& path);

  [[nodiscard]] JsonView root() const { return {json_, name_}; }
  /// The entry of a top-level list that `index` refers to.
  [[nodiscard]] JsonView entry(const char* list, const JsonView& index) const;
  [[nodiscard]] std::size_t length(const char* list) const {
    return root().has(list) ? root()[list].size() : 0;
  }

  /// With `components`, or 3 or 4 if that is 0. An accessor that is read whole must not claim more elements
  /// than the files have bytes, even if it is sparse.
  [[nodiscard]] Accessor accessor(const JsonView& index, std::size_t components, bool read_whole = true);
  /// A bad or missing image does not stop a read: it is recorded as the image's problem.
  [[nodiscard]] Appearance::Image image(const JsonView& image);

 private:
  void read_container(const std::filesystem::path& path);
  const Bytes& buffer(const JsonView& index);
  Bytes view(const JsonView& owner, std::size_t needed);
  /// Refuses a URI that has a scheme or leaves the model's folder, links included.
  [[nodiscard]] std::filesystem::path resolve(const JsonView& uri) const;

  std::string name_;
  std::filesystem::path folder_;
  Json json_;
  std::optional<Bytes> embedded_;
  std::vector<std::optional<Bytes>> buffers_;
  std::size_t total_bytes_ = 0;
};

}  // namespace pliant::io::gltf
