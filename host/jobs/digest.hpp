#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "pliant/asset.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/retarget.hpp"
#include "pliant/rigging.hpp"

namespace pliant::retargeting {
class Figure;
}

namespace pliant::jobs {

/// Of the library's sources, so that no build trusts what another has left.
const char* source_digest();

/// Names a result by all the values that it depends on, wherever their files lie and whenever they were
/// saved.
class Digest {
 public:
  /// `kind` says what the result is.
  explicit Digest(std::string_view kind);

  template <class... Values>
  Digest& operator()(const Values&... values) {
    (add(values), ...);
    return *this;
  }
  /// In hexadecimal.
  [[nodiscard]] std::string text() const;

 private:
  /// Values whose bytes are all theirs, with no padding among them.
  template <class T>
  static constexpr bool kIsSolid =
      std::has_unique_object_representations_v<T> || std::is_same_v<T, double> || std::is_same_v<T, Vec3> ||
      std::is_same_v<T, Mat3> || std::is_same_v<T, Affine> || std::is_same_v<T, Transform>;

  template <class T>
    requires kIsSolid<T>
  void add(const T& value) {
    add_bytes(std::as_bytes(std::span(&value, 1)));
  }
  template <class T>
  void add(const std::vector<T>& values) {
    add(values.size());
    if constexpr (kIsSolid<T>) {
      add_bytes(std::as_bytes(std::span(values)));
    } else {
      for (const T& value : values) add(value);
    }
  }
  void add(const std::string& text);
  /// Its shape and its names, and not its looks.
  void add(const Mesh& mesh);
  /// Without its blendshapes' offsets, and its clips.
  void add(const Asset& asset);
  void add(const Clip& clip);
  /// What clips may say of a character: which it is, and how it stands.
  void add(const retargeting::Figure& figure);
  void add(const CorrespondOptions& options);
  void add(const RetargetOptions& options);
  void add(const RigOptions& options);
  void add_bytes(std::span<const std::byte> bytes);

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace pliant::jobs
