#include "core/fail.hpp"
#include "formats/formats.hpp"

namespace pliant::io {

Notes write_bvh(const Path& path, const Asset& /*asset*/, const AssetOptions& /*options*/) {
  fail("{}: Pliant cannot write BVH yet", path.string());
}

}  // namespace pliant::io
