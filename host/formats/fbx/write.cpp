#include "core/fail.hpp"
#include "formats/formats.hpp"

namespace pliant::io {

Notes write_fbx(const Path& path, const Asset& /*asset*/, const AssetOptions& /*options*/) {
  fail("{}: Pliant cannot write FBX yet", path.string());
}

}  // namespace pliant::io
