#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "files/file_log.hpp"
#include "io/assets.hpp"

namespace pliant::studio {

struct OpenMesh {
  /// Empty for a file that has only a skeleton.
  Mesh mesh;
  /// Null if it has no rig.
  io::SharedFile file;
  /// Of all that an edit refers to: its vertices and faces, or without any the names of its joints.
  std::string digest;
  io::FileLog files;
};

/// Of their names. Empty if it has none.
std::string digest_of_bones(const Skeleton& skeleton);

/// The meshes that pages have open, as their files are now. Any thread may use it.
class Meshes {
 public:
  /// It is read again only if a file of its has changed.
  std::shared_ptr<const OpenMesh> get(const std::string& name);

 private:
  std::mutex mutex_;
  /// The last to be used comes first.
  std::list<std::pair<std::string, std::shared_ptr<const OpenMesh>>> recent_;
};

}  // namespace pliant::studio
