#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "io/gltf/document.hpp"
#include "io/output_file.hpp"

namespace pliant::io::gltf {

/// The least and the most of each component of an accessor.
struct Range {
  std::vector<double> low;
  std::vector<double> high;
};
Range range_of(std::span<const float> values, std::size_t components);

/// Assembles a GLB. Its JSON comes first but is known last, so the binary data waits in a scratch file.
class Builder {
 public:
  enum Use : std::uint16_t { kOther = 0, kVertices = 34962, kIndices = 34963 };

  explicit Builder(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  /// Before any data: leaves room in front of it, so that if the JSON fits, the data is written only once.
  void reserve_head(std::size_t bytes);
  /// Says that at least this much more data will follow.
  void expect(std::size_t bytes) { data_.expect(bytes); }
  /// Each returns the new entry's index.
  std::size_t add(const char* list, Json entry);
  std::size_t add_accessor(const Json& accessor) { return accessors_.add(accessor); }
  std::size_t add_view(std::string_view bytes, Use use = kOther);
  std::size_t add_floats(std::span<const float> values, std::size_t components, Use use,
                         const std::optional<Range>& range = {});
  /// An accessor of vertices for each run of elements, from `starts[r]` up to `starts[r + 1]`. Their indices
  /// follow the first's. `ranges` has one for each run, or none.
  std::size_t add_runs(std::span<const float> values, std::size_t components,
                       std::span<const std::size_t> starts, std::span<const Range> ranges = {});
  std::size_t add_indices(std::span<const Index> indices);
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
