#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

#pragma GCC visibility push(default)
namespace pliant {

/// A right-handed turn about an axis through the origin, in degrees. `kX270` takes z up to y up.
enum class QuarterTurn { kX90, kX270, kY90, kY270, kZ90, kZ270, kNone };

/// Where a PC2's samples lie among the frames of the scene that it came from.
struct SampleFrames {
  double start = 0;
  /// Frames from one sample to the next.
  double step = 1;

  friend bool operator==(const SampleFrames&, const SampleFrames&) = default;
};

struct ReadOptions {
  /// Frames a second at which a clip is sampled. By default the rate that its file states, else
  /// `kDefaultFps`; for several clips, the highest of theirs.
  std::optional<double> fps{};
  /// The clip to sample, by name or number. `A+B` plays several together. By default the first; or all
  /// together, if each moves another object.
  std::string clip{};
  /// Read a glTF's morph targets or a USD file's blendshapes as frames, one each, in place of its animation.
  bool blendshapes = false;
  /// If set, every frame must fit this mesh; it has to outlive the reader. A file with the same faces on
  /// vertices that were split differently gives frames of this mesh's vertices. A clip with no mesh plays on
  /// the rig that this one was read with.
  const Mesh* rest = nullptr;
  /// Turns every frame, for a file with other axes than its rest mesh's. By default a point cache is turned
  /// back, with a warning, if it starts as the rest mesh does with z up for y up, or the reverse.
  std::optional<QuarterTurn> turn{};
  /// In place of `clip`: these are read one after another, each from the first file that has it. A `clip` of
  /// "all" stands for every clip of every file, and a file that has none is then a clip itself.
  std::vector<std::string> clips{};
  /// Where clips are played. The frames are wanted on the host, so `Backend::kAuto` is the CPU.
  Execution execution{};
};

enum class UpAxis { kY, kZ };

/// A run of frames that is a clip of its own.
struct NamedClip {
  std::string name{};
  std::size_t frames = 0;

  friend bool operator==(const NamedClip&, const NamedClip&) = default;
};

/// The forms of GLB, FBX and USD that an engine will play; see docs/engines.md. By default each frame is a
/// morph target.
struct CompactOptions {
  /// Fits a skeleton of this many bones, and a skin.
  std::size_t bones = 0;
  /// Poses the skeleton that the mesh was read with, and adds the clips to all that it has.
  bool own_skeleton = false;
  /// Keeps the fewest morph targets that hold every vertex within this share of the diagonal.
  std::optional<double> max_error{};
  /// Quantises, and packs with meshopt.
  bool compress = false;
  /// Has `convert` write a morph target for each frame, where it would keep a rig.
  bool no_bones = false;

  [[nodiscard]] bool fits() const { return bones > 0 || own_skeleton || max_error; }
};

/// What a compact output came to. Errors are distances from the frames, as shares of the diagonal.
struct Compaction {
  /// With several meshes, the most that one has.
  std::size_t bones = 0;
  std::size_t shapes = 0;
  double max_error = 0;
  /// The root mean square, over vertices and frames; none where nothing was fitted.
  std::optional<double> rms_error{};
  /// Where the bones were fitted, and how their poses compared with the reference's if that was asked for.
  std::optional<Backend> backend{};
  std::optional<Verification> verification{};
};

/// A mesh that is copies of a few shapes, such as a crowd. Its vertices are each member's in turn.
struct Instances {
  struct Member {
    Index shape = 0;
    /// Of the shape at rest.
    Similarity placement{};
    std::string name{};
    /// An earlier member of the same shape that moves just as this one does, but for the placement.
    Index repeats = kNoIndex;
  };

  std::vector<Mesh> shapes{};
  std::vector<Member> members{};
};

struct WriteOptions {
  double fps = kDefaultFps;
  /// If not empty, a name for each frame. In GLB, FBX and USD the frames become blendshapes, and no animation
  /// is written. An OBJ or PLY path needs `{shape}` in its file name, and gives a file for each.
  std::vector<std::string> blendshape_names{};
  /// The number of a sequence's first file, and a PC2's start frame.
  std::size_t start_frame = 0;
  /// The mesh's own, which a USD file states. A GLB is turned to y up and scaled to metres. By default as in
  /// the FBX or USD file that the mesh came from, else y and metres.
  std::optional<UpAxis> up_axis{};
  std::optional<double> meters_per_unit{};
  /// A file with the mesh's vertices, usually the one that it came from. An output of blendshapes in GLB or
  /// USD starts with that file's, and a frame with the name of one takes its place. Any other output gets a
  /// note if there are some.
  std::filesystem::path keep_blendshapes_of{};
  /// What a PC2 states, in place of `start_frame` and a step of 1.
  std::optional<SampleFrames> sample_frames{};
  /// If not empty, these share out the frames. A GLB or FBX has an animation for each.
  std::vector<NamedClip> clips{};
  CompactOptions compact{};
  /// With bones or a maximum error, each of these shapes is stored once.
  std::shared_ptr<const Instances> instances{};
  /// Where bones are fitted, and how many frames' poses are found again on the reference backend.
  Execution execution{};
  std::size_t verify = 0;
  /// With `CompactOptions::own_skeleton`: whether the new clips come before the mesh's own, and not after.
  bool new_clips_first = false;
};

/// Reads a mesh at rest. The extension picks the format; a point cache gives its first frame, without faces.
Mesh read_mesh(const std::filesystem::path& path);

/// The vertices of `read_mesh` in the pose that their skin was bound in, placed in the scene as its clips
/// are. None if the file has no skin, or is stored in that pose.
std::optional<std::vector<Vec3>> read_bind_pose(const std::filesystem::path& path);

/// Streams frames from files, one after another. Memory does not grow with the frame count.
///
/// A path may be a mesh (one frame), an animation, or a sequence such as `walk.%04d.obj` or `walk.*.obj`.
class AnimationReader {
 public:
  explicit AnimationReader(const std::vector<std::filesystem::path>& paths, const ReadOptions& options = {});
  AnimationReader(AnimationReader&&) noexcept;
  AnimationReader& operator=(AnimationReader&&) noexcept;
  ~AnimationReader();

  [[nodiscard]] std::size_t vertex_count() const;
  [[nodiscard]] std::size_t frame_count() const;
  [[nodiscard]] std::size_t frames_left() const;
  /// `Scalar::kFloat` if every file stores its frames as floats, so that reading them as floats loses
  /// nothing.
  [[nodiscard]] Scalar scalar() const;
  /// The frame rate that the first file states or was sampled at, if it has one.
  [[nodiscard]] std::optional<double> fps() const;
  /// What the first file states, if it is a PC2.
  [[nodiscard]] std::optional<SampleFrames> sample_frames() const;
  /// A name for each frame: its blendshape's, else its file's, numbered where a file has several.
  [[nodiscard]] std::vector<std::string> frame_names() const;
  /// The clips that were asked for, with their lengths; else one of all the frames, named as in its file.
  [[nodiscard]] std::vector<NamedClip> clips() const;
  /// Whether the first file's frames are its blendshapes: asked for, or all that it has.
  [[nodiscard]] bool is_blendshapes() const;
  /// What was assumed about the files, or left out of them.
  [[nodiscard]] const Notes& notes() const;

  /// Where its clips are played; none if the files have only frames.
  [[nodiscard]] std::optional<Backend> backend() const;

  /// Fills `frames`, on the host, with the next ones. Throws `InputError` if fewer are left. A verifier
  /// judges those that are played from clips.
  void read(FrameView frames, Verifier* verifier = nullptr);
  /// The next frames, at most `max_frames`; none at the end.
  Animation read(std::size_t max_frames = kMaxFrames);
  /// Passes over frames without reading them.
  void skip(std::size_t frames);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Streams frames to a file, a numbered sequence, or files such as `{shape}.obj`. Nothing appears under the
/// final name until `commit`.
class AnimationWriter {
 public:
  /// `mesh` gives the faces and attributes, and has to outlive the writer.
  AnimationWriter(const std::filesystem::path& path, const Mesh& mesh, std::size_t frame_count,
                  const WriteOptions& options = {});
  AnimationWriter(AnimationWriter&&) noexcept;
  AnimationWriter& operator=(AnimationWriter&&) noexcept;
  ~AnimationWriter();

  [[nodiscard]] std::size_t vertex_count() const;
  /// `Scalar::kFloat` if the file would keep no more of this mesh's frames than floats hold.
  [[nodiscard]] Scalar scalar() const;

  /// Takes the next frames, from the host.
  void write(ConstFrameView frames);
  void write(std::span<const Vec3> frame) { write(frame_of(frame)); }
  void write(const Animation& frames) { write(frames.view()); }
  /// Publishes the output once all frames are written, and says what the format could not keep. For a
  /// compact GLB, the last note states its error.
  Notes commit();
  /// Once a compact GLB is committed.
  [[nodiscard]] const std::optional<Compaction>& compaction() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Animation read_animation(const std::filesystem::path& path, const ReadOptions& options = {});
Notes write_animation(const std::filesystem::path& path, const Mesh& mesh, const Animation& frames,
                      const WriteOptions& options = {});
Notes write_mesh(const std::filesystem::path& path, const Mesh& mesh);
/// Writes meshes whose faces may differ as a numbered OBJ or PLY sequence; one alone may also be a GLB. They
/// are asked for in order, and none appears under its final name until all are written.
Notes write_sequence(const std::filesystem::path& path, std::size_t frame_count,
                     const std::function<Mesh(std::size_t frame)>& mesh_at, const WriteOptions& options = {});

}  // namespace pliant
#pragma GCC visibility pop
