#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pairing/correspond.hpp"
#include "pliant/asset.hpp"
#include "retarget/contact.hpp"

namespace pliant::jobs {

/// All that a skeleton changes in a bare character.
struct NewRig {
  /// False, with nothing but the notes, if the character is left to the surfaces.
  bool exists = false;
  std::vector<MeshObject> objects{};
  Skeleton skeleton{};
  Binding binding{};
  std::vector<Clip> clips{};
  Notes notes{};
};

/// Keeps what takes long to find from one run to the next, as a file for each `Digest`. It holds a
/// `pairing::Pairing`, a `NewRig`, a `retargeting::RigContact` or a `bool`. Any number of runs may share one.
class CacheFolder {
 public:
  /// Makes the folder, or throws `InputError`.
  explicit CacheFolder(std::filesystem::path folder);

  /// Nothing if it is missing or damaged.
  template <class Value>
  [[nodiscard]] std::optional<Value> find(const std::string& digest) const;
  /// Says if the folder is read-only.
  template <class Value>
  [[nodiscard]] Notes keep(const std::string& digest, Value value) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(const std::string& digest) const;

  std::filesystem::path folder_;
};

}  // namespace pliant::jobs
