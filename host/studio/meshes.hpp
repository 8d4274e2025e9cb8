#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "files/file_log.hpp"
#include "pliant/mesh.hpp"

namespace pliant::studio {

struct OpenMesh {
  Mesh mesh;
  /// Of its vertices and faces, which are all that an edit refers to.
  std::string digest;
  io::FileLog files;
};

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
