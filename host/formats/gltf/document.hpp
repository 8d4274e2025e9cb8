#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "files/input_file.hpp"
#include "files/json.hpp"
#include "formats/gltf/compression.hpp"
#include "mesh/appearance.hpp"

// glTF 2.0's storage: the container, buffers, views and accessors.
//
// A large file's data stays in it and is read in ranges, so that a long animation is never in memory whole.

namespace pliant::io::gltf {

inline constexpr std::size_t kMaxNodes = 1'000'000;
/// In the scene, with every copy of a mesh counted.
inline constexpr std::size_t kMaxPrimitives = 1'000'000;
inline constexpr std::size_t kMaxMorphWeights = 10'000'000;
/// In one clip's keys.
inline constexpr std::size_t kMaxClipNumbers = 250'000'000;
inline constexpr std::size_t kMaxJsonValues = 50'000'000;
inline constexpr std::size_t kMaxImageBytes = std::size_t{4} << 30U;

// Flags in the "extras" of Pliant's own files.
/// On a node whose mesh is a further piece of its parent's.
inline constexpr const char* kContinuesMesh = "pliant_continues_mesh";
/// On a node that shows a mesh: its place among the objects, whose order need not be that of the tree.
inline constexpr const char* kObjectNumber = "pliant_object";
/// On the root that puts a mesh into metres with y up.
inline constexpr const char* kConvertsUnits = "pliant_converts_units";
/// On the asset. Files from Pliant that lack it have their vertex colours in sRGB.
inline constexpr const char* kLinearColors = "pliant_linear_colors";

inline bool has_extra(const JsonView& owner, const char* key) {
  return owner.has("extras") && owner["extras"].has(key);
}

/// The object under that name in the owner's "extensions".
std::optional<JsonView> extension_of(const JsonView& owner, const char* name);

enum ComponentType : std::uint16_t {
  kByte = 5120,
  kUnsignedByte = 5121,
  kShort = 5122,
  kUnsignedShort = 5123,
  kUnsignedInt = 5125,
  kFloat = 5126,
};

/// The bytes of a component, and the components of a type such as "VEC3"; 0 for one that is not read.
std::size_t size_of(std::size_t type);
std::size_t component_count(const std::string& type);

/// A checked range of a file, or of data that was decoded.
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
  /// Calls `visit` with the index and the value of each scalar that is not 0, in order.
  void for_each_nonzero(const std::function<void(std::size_t, double)>& visit) const;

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
  /// Those of a primitive, which may lie in its Draco data.
  [[nodiscard]] Accessor attribute(const JsonView& primitive, const char* name, std::size_t components);
  [[nodiscard]] std::optional<Accessor> indices(const JsonView& primitive);
  /// A buffer view, unpacked.
  [[nodiscard]] Bytes view(std::size_t index);
  /// Whether a primitive has Draco data.
  [[nodiscard]] static bool is_draco(const JsonView& primitive);
  /// A bad or missing image does not stop a read: it is recorded as the image's problem.
  [[nodiscard]] std::vector<Appearance::Image> images();

 private:
  void read_container(const std::filesystem::path& path);
  void parse(std::string_view text);
  const Bytes& buffer(std::size_t index);
  /// The range of a buffer that a view, or its extension, gives.
  Bytes range(const JsonView& json);
  Bytes view(const JsonView& owner, std::size_t needed);
  /// Refuses compressed views that overlap, as each would be unpacked anew.
  std::string read_packed(const Bytes& bytes, const JsonView& extension);
  const DracoPrimitive& draco(const JsonView& primitive);
  [[nodiscard]] Accessor accessor_of(const DecodedArray& array, const JsonView& index) const;
  Appearance::Image image(const JsonView& image);
  /// Refuses a URI that has a scheme or leaves the model's folder, links included.
  [[nodiscard]] std::filesystem::path resolve(const JsonView& uri) const;

  std::string name_;
  std::filesystem::path folder_;
  Json json_;
  std::optional<Bytes> embedded_;
  std::vector<std::optional<Bytes>> buffers_;
  /// By buffer view.
  std::map<std::size_t, Bytes> meshopt_views_;
  std::map<std::size_t, DracoPrimitive> draco_views_;
  /// Of the files; of the compressed data that was read from them; and of what that became.
  std::size_t total_bytes_ = 0;
  std::size_t packed_bytes_ = 0;
  std::size_t unpacked_bytes_ = 0;
};

}  // namespace pliant::io::gltf
