#pragma once

#include <bit>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "files/output_file.hpp"
#include "formats/gltf/document.hpp"

namespace pliant::io::gltf {

/// The least and the most of each component of an accessor.
struct Range {
  std::vector<double> low;
  std::vector<double> high;
};
Range range_of(std::span<const float> values, std::size_t components);

/// What an accessor's bytes hold.
struct Elements {
  ComponentType type = kFloat;
  std::size_t components = 1;
  /// A power of two that every float is a multiple of, which compression makes use of; or 0.
  double step = 0;
  bool normalized = false;
  /// Whether floats that are mostly zero may be stored as the others alone.
  bool sparse = false;

  /// The bytes from one to the next. A vertex's are a multiple of four.
  [[nodiscard]] std::size_t stride(std::uint16_t use) const;
};

/// An accessor for each run of an array.
struct Runs {
  [[nodiscard]] std::size_t operator[](std::size_t run) const {
    return listed.empty() ? first + run : listed[run];
  }

  /// They follow one another, unless they are listed.
  std::size_t first = 0;
  std::vector<std::size_t> listed{};
};

/// Adds an extension to one of a file's lists of them, or takes it out.
void set_listed(Json& gltf, const char* list, const char* extension, bool listed);

/// Assembles a GLB. Its JSON comes first but is known last, so the binary data waits in a scratch file.
class Builder {
 public:
  enum Use : std::uint16_t { kOther = 0, kVertices = 34962, kIndices = 34963 };

  /// With `compress`, arrays are packed by meshopt.
  Builder(const std::filesystem::path& path, bool compress);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] bool compresses() const { return compress_; }
  /// For `Elements::step`: the largest that these values have, or 0 if the file is not compressed.
  [[nodiscard]] double step_of(std::span<const float> values) const;
  /// The bytes of data so far.
  [[nodiscard]] std::size_t size() const { return data_.size() - reserved_; }
  /// From now on, an array of vertices or indices that was added before is not stored again.
  void share_equal_arrays() { shares_ = true; }
  void require(const char* extension);

  /// Before any data: leaves room in front of it, so that if the JSON fits, the data is written only once.
  void reserve_head(std::size_t bytes);
  /// Says that at least this much more data will follow.
  void expect(std::size_t bytes) { data_.expect(bytes); }
  /// Each returns the new entry's index.
  std::size_t add(const char* list, Json entry);
  std::size_t add_accessor(const Json& accessor) { return accessors_.add(accessor); }
  /// `view` has any further keys. Without a stride, the bytes are never packed.
  std::size_t add_view(std::string_view bytes, Json view = Json::object(), const Packing& packing = {});
  std::size_t add_array(std::string_view bytes, const Elements& elements, Use use,
                        const std::optional<Range>& range = {});
  /// `count` elements of floats, of which all but those at `places` are zero.
  std::size_t add_sparse(std::size_t count, std::span<const Index> places, std::span<const float> values,
                         std::size_t components, const std::optional<Range>& range = {});
  /// With `narrow`, they take 16 bits where that is enough.
  std::size_t add_indices(std::span<const Index> indices, bool narrow);
  /// An accessor of vertices for each run of elements, from `starts[r]` up to `starts[r + 1]`. `ranges` has
  /// one for each run, or none.
  Runs add_runs(std::string_view bytes, const Elements& elements, std::span<const std::size_t> starts,
                std::span<const Range> ranges = {});
  [[nodiscard]] bool has_room(std::size_t bytes) const;
  /// Refuses an output that `bytes` more would take past GLB's 4 GiB.
  void check_room(std::size_t bytes) const;
  void commit();

  Json json;

 private:
  /// A list that grows with the frames. It waits in a scratch file too, as text.
  struct Spooled {
    explicit Spooled(const std::filesystem::path& path) : text(path) {}

    std::size_t add(const Json& entry) { return add("," + entry.dump(), 1); }
    /// Entries with a comma before each.
    std::size_t add(std::string_view entries, std::size_t more) {
      text.write(entries.substr(count == 0 ? 1 : 0));
      return std::exchange(count, count + more);
    }

    OutputFile text;
    std::size_t count = 0;
  };

  void commit_json_alone();
  std::optional<std::size_t> add_if_sparse(std::string_view bytes, std::size_t components,
                                           const std::optional<Range>& range);
  std::size_t add_plain_runs(std::string_view bytes, std::size_t components,
                             std::span<const std::size_t> starts, std::span<const Range> ranges);

  bool compress_;
  bool shares_ = false;
  std::map<std::string, std::size_t> shared_;
  std::set<std::string> required_;
  /// The size of the buffer that packed views are unpacked into.
  std::size_t unpacked_size_ = 0;
  OutputFile file_;
  OutputFile data_;
  std::size_t reserved_ = 0;
  Spooled views_;
  Spooled accessors_;
};

/// The values as glTF stores them.
template <class T>
std::string_view bytes_of(std::span<const T> values) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace pliant::io::gltf
