#pragma once

#include <array>

#include "formats/fbx/document.hpp"

namespace pliant::io::fbx {

/// One number over time, which is in seconds.
class Curve {
 public:
  Curve(const Document& document, const Object& object);

  [[nodiscard]] bool empty() const { return keys_.empty(); }
  /// These need a key.
  [[nodiscard]] double first_key() const { return keys_.front().time; }
  [[nodiscard]] double last_key() const { return keys_.back().time; }
  [[nodiscard]] bool changes() const;
  [[nodiscard]] double at(double time) const;
  [[nodiscard]] std::vector<double> key_times() const;
  /// Whether every segment is a step.
  [[nodiscard]] bool is_stepped() const;

 private:
  /// A Bézier handle. Its reach is a share of the time to the neighbouring key.
  struct Handle {
    double slope = 0;
    double reach = 1.0 / 3;
  };
  struct Key {
    double time = 0;
    double value = 0;
    Handle in{};
    Handle out{};
    std::uint32_t flags = 0;
  };
  /// What happens before the first key, or after the last.
  struct Beyond {
    char mode = 'C';
    /// Negative for no end.
    double repeats = -1;
  };
  /// Slopes and reaches, or tension, continuity and bias.
  using Shape = std::array<float, 4>;

  void shape_keys(const Records& records, const File& file);
  void shape_key(std::size_t k, const Shape& shape);
  [[nodiscard]] double chord(std::size_t k) const;
  [[nodiscard]] double automatic_slope(std::size_t k, double bias) const;
  [[nodiscard]] double within(double time) const;
  [[nodiscard]] double outside(double time) const;

  std::vector<Key> keys_;
  Beyond before_;
  Beyond after_;
};

}  // namespace pliant::io::fbx
