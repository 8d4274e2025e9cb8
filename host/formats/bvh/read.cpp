#include "core/fail.hpp"
#include "formats/formats.hpp"

namespace pliant::io {

std::unique_ptr<AssetFile> open_bvh(const Path& path) {
  fail("{}: Pliant cannot read BVH yet", path.string());
}

}  // namespace pliant::io
