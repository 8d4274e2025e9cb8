#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "files/output_file.hpp"
#include "formats/asset_file.hpp"
#include "pliant/io.hpp"
#include "pliant/tet_mesh.hpp"

// What each file format provides. formats.cpp maps extensions to these.

namespace pliant::io {

using Path = std::filesystem::path;

/// The frames of one animated file, in any order.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  [[nodiscard]] virtual std::size_t vertex_count() const = 0;
  [[nodiscard]] virtual std::size_t frame_count() const = 0;
  [[nodiscard]] virtual std::optional<double> fps() const { return {}; }
  [[nodiscard]] virtual std::optional<SampleFrames> sample_frames() const { return {}; }
  /// What was assumed about the file, or left out of its frames.
  [[nodiscard]] virtual Notes notes() const { return {}; }
  /// None unless the frames are played from a clip.
  [[nodiscard]] virtual std::optional<std::string> clip_name() const { return {}; }
  /// Empty unless the file names its frames.
  [[nodiscard]] virtual std::vector<std::string> frame_names() const { return {}; }
  /// `Scalar::kFloat` if floats hold all that the file does.
  [[nodiscard]] virtual Scalar scalar() const { return Scalar::kDouble; }
  /// Fills `frames`, on the host, from frame `first` on.
  virtual void read(std::size_t first, FrameView frames) = 0;
  /// The same for a source that computes its frames, which the verifier then judges.
  virtual void read_verified(std::size_t first, FrameView frames, Verifier& verifier);
};

/// A source that works out one frame at a time, in doubles.
class SerialSource : public FrameSource {
 public:
  void read(std::size_t first, FrameView frames) final;

 private:
  virtual void read_frame(std::size_t frame, std::span<Vec3> positions) = 0;
};

/// Takes the frames of one output in order.
class FrameSink {
 public:
  virtual ~FrameSink() = default;

  /// `Scalar::kFloat` if the file stores floats.
  [[nodiscard]] virtual Scalar scalar() const { return Scalar::kFloat; }
  /// The frames are finite, and on the host.
  virtual void write(ConstFrameView frames) = 0;
  /// False, with nothing written, if some number is not finite. A sink may check as it goes, and so fetch the
  /// frames from memory once.
  [[nodiscard]] virtual bool write_if_finite(ConstFrameView frames);
  /// Publishes the output, and says what the format could not keep.
  virtual Notes commit() = 0;
  /// Once it is committed.
  [[nodiscard]] virtual std::optional<Compaction> compaction() const { return {}; }
};

/// One frame of `frames` as doubles: in place, or in `scratch`.
std::span<const Vec3> doubles_of(ConstFrameView frames, std::size_t frame, std::vector<Vec3>& scratch);

/// Turns poses of one mesh into the bytes of a file each. Several threads may use it at once.
class MeshEncoder {
 public:
  virtual ~MeshEncoder() = default;

  virtual void write(std::span<const Vec3> positions, OutputFile& file) const = 0;
  [[nodiscard]] virtual Notes notes() const { return {}; }
};

struct SinkRequest {
  Path path;
  const Mesh& mesh;
  std::size_t frame_count = 0;
  WriteOptions options;
  /// With blendshapes: for each frame as it arrives, its place among `options.blendshape_names`.
  std::vector<std::size_t> places{};
};

/// Characters that are copies of a few, each with clips of its own.
struct Crowd {
  struct Member {
    Index kind = 0;
    /// These take the place of the name and the rest transform of its kind's first joint, which is the root.
    std::string name{};
    Transform placement{};
    /// Every member has the same clips, by name and length. Empty for one that repeats another.
    std::vector<Clip> clips{};
    /// An earlier member of its kind that moves just as it does, or `kNoIndex`.
    Index repeats = kNoIndex;
  };

  /// Each has a member. They have no clips, and all have the same units and materials.
  std::vector<Asset> kinds;
  std::vector<Member> members;
};

/// A format has the entries that it supports.
struct Format {
  std::string_view extension;
  /// For a format with rigs. Null for a file that is better read by the next two, as USD's point caches are.
  std::unique_ptr<AssetFile> (*open_asset)(const Path&) = nullptr;
  Mesh (*read_mesh)(const Path&) = nullptr;
  std::unique_ptr<FrameSource> (*open)(const Path&, const ReadOptions&) = nullptr;
  /// The asset is valid. Returns what the format could not keep.
  Notes (*write_asset)(const Path&, const Asset&, const AssetOptions&) = nullptr;
  std::unique_ptr<MeshEncoder> (*encoder)(const Path&, const Mesh&) = nullptr;
  /// Streams frames, or named blendshapes unless the format is a cache.
  std::unique_ptr<FrameSink> (*sink)(const SinkRequest&) = nullptr;
  /// The files of the same format that one refers to, as it names them.
  std::vector<std::string> (*layers)(const Path&) = nullptr;
  /// The names of the clips of a file that `open` reads.
  std::vector<std::string> (*clips)(const Path&) = nullptr;
  /// For a format of tetrahedra, whose mesh is their boundary.
  TetMesh (*read_volume)(const Path&) = nullptr;
  /// Whether it stores bare frames, whose axes and faces are those of whatever mesh they are read for.
  bool is_cache = false;
  /// Whether it has joints and clips, and no mesh.
  bool is_skeleton = false;

  [[nodiscard]] bool is_writable() const {
    return write_asset != nullptr || encoder != nullptr || sink != nullptr;
  }
  [[nodiscard]] bool is_animated() const { return open != nullptr || open_asset != nullptr; }
  [[nodiscard]] bool holds_blendshapes() const { return write_asset != nullptr && !is_skeleton; }
};

/// USD is read and written through usd-core, so its entries come from the Python package. Call this before
/// any file is opened.
void provide_usd(const Format& entries);

/// Null if the extension is not a mesh or animation format's.
const Format* find_format(const Path& path);
/// Those that can be written here, which leaves out USD unless it has been provided.
std::vector<const Format*> output_formats();
bool is_gltf(const Path& path);
/// These throw `InputError`, listing the formats that would do.
const Format& input_format(const Path& path);
const Format& output_format(const Path& path);

Mesh read_obj(const Path& path);
Mesh read_ply(const Path& path);
Mesh read_off(const Path& path);
Mesh read_stl(const Path& path);
Mesh read_npz(const Path& path);
TetMesh read_gmsh(const Path& path);
TetMesh read_medit(const Path& path);
/// As a mesh without faces.
Mesh first_frame_of(FrameSource& source);

std::unique_ptr<AssetFile> open_bvh(const Path& path);
std::unique_ptr<AssetFile> open_fbx(const Path& path);
std::unique_ptr<AssetFile> open_gltf(const Path& path);

Notes write_bvh(const Path& path, const Asset& asset, const AssetOptions& options);
Notes write_fbx(const Path& path, const Asset& asset, const AssetOptions& options);
Notes write_glb(const Path& path, const Asset& asset, const AssetOptions& options);
/// What an asset's `original` has that users would miss in another format, as words; or nothing.
std::string only_in_gltf(const Asset& asset);
/// Each kind's mesh is stored once.
Notes write_glb(const Path& path, const Crowd& crowd, const AssetOptions& options);

std::unique_ptr<FrameSource> open_npy(const Path& path, const ReadOptions& options);
std::unique_ptr<FrameSource> open_npz(const Path& path, const ReadOptions& options);
std::unique_ptr<FrameSource> open_pc2(const Path& path, const ReadOptions& options);
std::unique_ptr<FrameSource> open_mdd(const Path& path, const ReadOptions& options);

std::unique_ptr<MeshEncoder> obj_encoder(const Path& path, const Mesh& mesh);
std::unique_ptr<MeshEncoder> ply_encoder(const Path& path, const Mesh& mesh);

std::unique_ptr<FrameSink> glb_sink(const SinkRequest& request);
std::unique_ptr<FrameSink> npy_sink(const SinkRequest& request);
std::unique_ptr<FrameSink> pc2_sink(const SinkRequest& request);
std::unique_ptr<FrameSink> mdd_sink(const SinkRequest& request);

std::vector<std::string> npz_clips(const Path& path);

}  // namespace pliant::io
