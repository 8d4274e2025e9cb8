// A file is a digest of its name and its contents, and then those, in this build's own layout.

#include "jobs/cache_folder.hpp"

#include <sstream>

#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/file_log.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "jobs/digest.hpp"

namespace pliant::jobs {
namespace {

/// So that no stray memory reaches a file.
template <class T>
void clear_padding([[maybe_unused]] T& value) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&value);
#endif
}

/// Takes values to a stream or from one. Members are bound by position, so that one which is added and not
/// listed here does not compile.
template <class Stream>
class Courier {
 public:
  explicit Courier(Stream& stream) : stream_(stream) {}

  template <class... Values>
  void operator()(Values&... values) {
    (carry(values), ...);
  }

 private:
  static void move(std::ostream& to, void* data, std::streamsize bytes) {
    to.write(static_cast<char*>(data), bytes);
  }
  static void move(std::istream& from, void* data, std::streamsize bytes) {
    from.read(static_cast<char*>(data), bytes);
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void carry(T& value) {
    clear_padding(value);
    move(stream_, &value, sizeof value);
  }
  /// A vector or a string.
  template <class List, class T = typename List::value_type>
    requires requires(List& list) { list.resize(0); }
  void carry(List& values) {
    std::size_t count = values.size();
    carry(count);
    values.resize(count);
    if constexpr (std::is_trivially_copyable_v<T>) {
      for (T& value : values) clear_padding(value);
      move(stream_, values.data(), static_cast<std::streamsize>(count * sizeof(T)));
    } else {
      for (T& value : values) carry(value);
    }
  }
  void carry(Note& note) {
    std::string text = note;
    bool is_warning = note.is_warning();
    (*this)(text, is_warning);
    note = {text, is_warning};
  }

  void carry(pairing::Pairing& pairing) {
    auto& [map, found] = pairing;
    auto& [sources, targets, source_triangles, target_triangles, pairs, alignment, same_vertices, notes] =
        map;
    auto& [markers, confidence, doubts, count] = found;
    (*this)(sources, targets, source_triangles, target_triangles, pairs, alignment, same_vertices, notes,
            markers, confidence, doubts, count);
  }

  void carry(Joint& joint) {
    auto& [name, parent, rest, is_bone] = joint;
    (*this)(name, parent, rest, is_bone);
  }
  void carry(Track& track) {
    auto& [target, property, interpolation, times, values] = track;
    (*this)(target, property, interpolation, times, values);
  }
  void carry(Clip& clip) {
    auto& [name, duration, fps, tracks] = clip;
    (*this)(name, duration, fps, tracks);
  }
  void carry(NewRig& rig) {
    auto& [exists, objects, skeleton, binding, clips, notes] = rig;
    auto& [joints] = skeleton;
    auto& [binds, starts, influences, dual_shares] = binding;
    (*this)(exists, objects, joints, binds, starts, influences, dual_shares, clips, notes);
  }

  void carry(retargeting::RigContact::Point& point) {
    auto& [place, holds] = point;
    (*this)(place, holds);
  }
  void carry(retargeting::RigContact& contact) {
    auto& [tables, points, heights, floors, hinge_of, pivots] = contact;
    auto& [hinges, unknowns, parts, pairs, source_radii, target_radii, soles, travel, has_cues, apart] =
        tables;
    (*this)(hinges, unknowns, parts, pairs, source_radii, target_radii, soles, travel, has_cues, apart,
            points[0], points[1], heights, floors, hinge_of, pivots);
  }

  Stream& stream_;
};

std::string seal_of(const std::string& digest, const std::string& contents) {
  return Digest("a kept file")(digest, contents).text();
}

}  // namespace

CacheFolder::CacheFolder(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  std::filesystem::create_directories(io::confined(folder_), error);
  if (error) fail("--cache-folder {}: the folder cannot be made: {}", folder_.string(), error.message());
}

std::filesystem::path CacheFolder::file_of(const std::string& digest) const {
  return folder_ / (digest + ".pliant-cache");
}

template <class Value>
std::optional<Value> CacheFolder::find(const std::string& digest) const {
  // These files are neither a job's inputs nor its outputs.
  const io::FileLogScope unlogged(nullptr);
  if (std::error_code error; !std::filesystem::is_regular_file(file_of(digest), error)) return {};
  std::string contents = io::read_file(file_of(digest));
  const std::string seal = contents.substr(0, digest.size());
  contents.erase(0, seal.size());
  if (seal != seal_of(digest, contents)) return {};
  std::istringstream stream(std::move(contents));
  Value value;
  Courier courier(stream);
  courier(value);
  return value;
}

template <class Value>
Notes CacheFolder::keep(const std::string& digest, Value value) const {
  const io::FileLogScope unlogged(nullptr);
  std::ostringstream stream;
  Courier courier(stream);
  courier(value);
  const std::string contents = std::move(stream).str();
  try {
    io::write_file(file_of(digest), seal_of(digest, contents) + contents);
  } catch (const InputError&) {
    return {fmt::format("--cache-folder {}: it cannot be written, so what is new to it was not kept",
                        folder_.string())};
  }
  return {};
}

template std::optional<pairing::Pairing> CacheFolder::find(const std::string&) const;
template std::optional<bool> CacheFolder::find(const std::string&) const;
template std::optional<NewRig> CacheFolder::find(const std::string&) const;
template std::optional<retargeting::RigContact> CacheFolder::find(const std::string&) const;
template Notes CacheFolder::keep(const std::string&, pairing::Pairing) const;
template Notes CacheFolder::keep(const std::string&, bool) const;
template Notes CacheFolder::keep(const std::string&, NewRig) const;
template Notes CacheFolder::keep(const std::string&, retargeting::RigContact) const;

}  // namespace pliant::jobs
