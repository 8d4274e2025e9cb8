// Point caches: a header, then frames × vertices × 3 floats. NumPy's .npy and .npz, 3ds Max's PC2 and
// LightWave's MDD.

#include <fmt/format.h>

#include <cmath>
#include <cstdint>

#include "cpu/finite.hpp"
#include "cpu/threads.hpp"
#include "files/bytes.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "files/zip.hpp"
#include "formats/caches/npz.hpp"
#include "formats/formats.hpp"
#include "formats/frame_checks.hpp"
#include "points.hpp"

namespace pliant::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPc2Magic = "POINTCACHE2\0"sv;

struct Layout {
  std::int64_t frames = 0;
  std::int64_t vertices = 0;
  std::size_t offset = 0;
  std::size_t scalar_size = 4;
  std::endian order = std::endian::little;
  /// NumPy's Fortran order: frames vary fastest, and axes slowest.
  bool transposed = false;
  /// Stored as frames × 3V, which differs from frames × V × 3 only when transposed.
  bool flat = false;
  std::optional<double> fps{};
  std::optional<SampleFrames> sample_frames{};
  Notes notes{};
};

/// Calls `work` with the first point and the count of each piece of the frames, on all threads.
template <class Work>
void for_pieces(std::size_t points, const Work& work) {
  kernels::cpu::in_parallel((points + kPiecePoints - 1) / kPiecePoints, [&](std::size_t piece) {
    work(piece * kPiecePoints, std::min(kPiecePoints, points - piece * kPiecePoints));
  });
}

/// `File` is an `InputFile`, or a `ZipArchive` with its member picked.
template <class File>
class CacheSource final : public FrameSource {
 public:
  template <class ReadHeader>
  CacheSource(const Path& path, const ReadHeader& read_header) : file_(path), layout_(read_header(file_)) {
    if (layout_.frames <= 0 || layout_.vertices <= 0) {
      fail("{}: the header states {} frames of {} vertices, so there is nothing to read", file_.name(),
           layout_.frames, layout_.vertices);
    }
    const std::size_t room = file_.size() - std::min(file_.size(), layout_.offset);
    if (frame_count() > room / (3 * layout_.scalar_size) / vertex_count()) {
      fail("{}: the header claims {} of {}, more than the file holds; it may be cut short", file_.name(),
           counted(frame_count(), "frame"), counted_vertices(vertex_count()));
    }
    if (vertex_count() > kMaxVertices) {
      fail("{}: the vertices are past the limit of {}", file_.name(), kMaxVertices);
    }
  }

  [[nodiscard]] std::size_t vertex_count() const override {
    return static_cast<std::size_t>(layout_.vertices);
  }
  [[nodiscard]] std::size_t frame_count() const override { return static_cast<std::size_t>(layout_.frames); }
  [[nodiscard]] std::optional<double> fps() const override { return layout_.fps; }
  [[nodiscard]] std::optional<SampleFrames> sample_frames() const override { return layout_.sample_frames; }

  [[nodiscard]] Notes notes() const override { return layout_.notes; }

  [[nodiscard]] Scalar scalar() const override {
    return layout_.scalar_size == sizeof(float) ? Scalar::kFloat : Scalar::kDouble;
  }

  void read(std::size_t first, FrameView frames) override {
    if (layout_.transposed) {
      for (std::size_t f = 0; f < frames.frames; ++f) read_transposed(first + f, frames.slice(f));
      return;
    }
    const std::size_t size = layout_.scalar_size;
    const bool as_stored = frames.scalar == scalar() && layout_.order == std::endian::native;
    const auto read_piece = [&](std::size_t point, std::size_t count) {
      const FrameView piece = frames.run(point, count);
      const std::size_t offset = layout_.offset + (first * frames.vertices + point) * 3 * size;
      if (as_stored) return file_.read(offset, std::span(static_cast<char*>(piece.data), piece.bytes()));
      decode(file_.read(offset, count * 3 * size).data(), 3 * size, size, piece);
    };
    if constexpr (std::is_same_v<File, InputFile>) return for_pieces(frames.points(), read_piece);
    for (std::size_t point = 0; point < frames.points(); point += kPiecePoints) {
      read_piece(point, std::min(kPiecePoints, frames.points() - point));
    }
  }

 private:
  void read_transposed(std::size_t frame, FrameView positions) {
    const std::size_t size = layout_.scalar_size;
    const std::size_t frame_bytes = 3 * size * positions.vertices;
    // Each coordinate is a run over all frames, so a window of frames is gathered at a time.
    const std::size_t window =
        std::clamp<std::size_t>((std::size_t{64} << 20U) / frame_bytes, 1, frame_count());
    const std::size_t first = frame / window * window;
    const std::size_t run = std::min(window, frame_count() - first) * size;
    if (window_.empty() || window_first_ != first) {
      window_ = window == frame_count() ? file_.read(layout_.offset, frame_bytes * window) : "";
      for (std::size_t k = 0; window < frame_count() && k < 3 * positions.vertices; ++k) {
        window_ += file_.read(layout_.offset + (k * frame_count() + first) * size, run);
      }
      window_first_ = first;
    }
    decode(window_.data() + (frame - first) * size, layout_.flat ? 3 * run : run,
           layout_.flat ? run : run * positions.vertices, positions);
  }

  void decode(const char* bytes, std::size_t vertex_stride, std::size_t axis_stride, FrameView points) const {
    const auto convert = [&, order = layout_.order]<class Stored>(Stored /*type*/) {
      kernels::points_of(points).visit([&](auto to) {
        for (std::size_t i = 0; i < points.vertices; ++i) {
          const char* const at = bytes + i * vertex_stride;
          to.set(i, {load<Stored>(at, order), load<Stored>(at + axis_stride, order),
                     load<Stored>(at + 2 * axis_stride, order)});
        }
      });
    };
    scalar() == Scalar::kFloat ? convert(float{}) : convert(double{});
  }

  File file_;
  Layout layout_;
  std::string window_;
  std::size_t window_first_ = 0;
};

class CacheSink final : public FrameSink {
 public:
  /// A format that can hold doubles has a `wide_header` for them, of the same length.
  CacheSink(const SinkRequest& request, std::string_view header, std::endian order,
            std::string wide_header = {})
      : file_(request.path),
        order_(order),
        wide_header_(std::move(wide_header)),
        points_(request.frame_count * request.mesh.vertex_count()),
        diagonal_(diagonal(request.mesh.positions)) {
    start(header);
    widen_for(frame_of(request.mesh.positions));
  }

  [[nodiscard]] Scalar scalar() const override { return scalar_; }

  void write(ConstFrameView frames) override {
    watch(frames);
    if (is_as_stored(frames)) return file_.write(bytes_of(frames));
    constexpr std::size_t kMostPoints = 64 * kPiecePoints;
    for (std::size_t first = 0; first < frames.points(); first += kMostPoints) {
      encode(frames.run(first, std::min(kMostPoints, frames.points() - first)));
      file_.write(bytes_);
    }
  }

  /// One thread makes the system calls, as the kernel lets only one at a time write to a file. Any that are
  /// idle prepare the file for as many frames again.
  bool write_if_finite(ConstFrameView frames) override {
    watch(frames);
    if (!is_as_stored(frames)) return FrameSink::write_if_finite(frames);
    const std::size_t first = std::max(prepared_, (file_.size() + frames.bytes()) / kBlockBytes + 1);
    const std::size_t end =
        std::min(file_.size() + 2 * frames.bytes() + kBlockBytes, final_size_) / kBlockBytes;
    const bool has_help = kernels::cpu::Threads::current_count() > 1 && first < end;
    if (has_help) prepared_ = end;
    bool finite = false;
    kernels::cpu::in_parallel(has_help ? 1 + end - first : 1, [&](std::size_t task) {
      if (task > 0) return file_.prepare((first + task - 1) * kBlockBytes, kBlockBytes);
      finite = write_and_check(frames);
    });
    return finite;
  }

  Notes commit() override {
    file_.commit();
    if (!is_blurred_) return {};
    return {
        fmt::format("{}: some frames lie so far from the origin that this file's floats blur them; GLB, OBJ "
                    "and PLY keep them whole",
                    file_.name())};
  }

 private:
  /// A huge page, which is the most that Linux caches of a file in one piece.
  static constexpr std::size_t kBlockBytes = std::size_t{2} << 20U;

  [[nodiscard]] std::size_t point_bytes() const { return FrameView{.scalar = scalar_}.point_bytes(); }
  static std::string_view bytes_of(ConstFrameView frames) {
    return {static_cast<const char*>(frames.data), frames.bytes()};
  }
  [[nodiscard]] bool is_as_stored(ConstFrameView frames) const {
    return frames.scalar == scalar_ && order_ == std::endian::native;
  }

  void start(std::string_view header) {
    file_.write(header);
    final_size_ = header.size() + points_ * point_bytes();
    file_.expect_exactly(points_ * point_bytes());
  }

  /// Changes to doubles if the frame needs them, as long as only the header has been written.
  void widen_for(ConstFrameView frame) {
    if (scalar_ == Scalar::kDouble || file_.size() != wide_header_.size() ||
        !is_blurred_by_floats(frame, diagonal_)) {
      return;
    }
    scalar_ = Scalar::kDouble;
    file_.rewind(0);
    start(wide_header_);
  }

  void watch(ConstFrameView frames) {
    const ConstFrameView last = frames.slice(frames.frames - 1);
    // The first frame decides, so that the chunks do not.
    if (frames.scalar == Scalar::kDouble) widen_for(frames.slice(0));
    is_blurred_ = is_blurred_ || (scalar_ == Scalar::kFloat && is_blurred_by_floats(last, diagonal_));
  }

  /// Checks each piece while writing it has left it in the processor's cache.
  bool write_and_check(ConstFrameView frames) {
    constexpr std::size_t kPieceBytes = kBlockBytes / 4;
    const std::size_t start = file_.size();
    std::size_t checked = 0;
    for (std::string_view rest = bytes_of(frames); !rest.empty();) {
      const std::string_view piece = rest.substr(0, kPieceBytes - file_.size() % kPieceBytes);
      file_.write(piece);
      rest.remove_prefix(piece.size());
      const std::size_t whole = (file_.size() - start) / point_bytes();
      if (!kernels::cpu::all_finite(kernels::points_of(frames).from(checked), whole - checked)) {
        file_.rewind(start);
        return false;
      }
      checked = whole;
    }
    return true;
  }

  void encode(ConstFrameView points) {
    bytes_.resize(points.points() * point_bytes());
    for_pieces(points.points(), [&](std::size_t first, std::size_t count) {
      kernels::points_of(points.run(first, count))
          .visit([&, order = order_, wide = scalar_ == Scalar::kDouble](auto from) {
            char* const out = &bytes_[first * point_bytes()];
            for (std::size_t i = 0; i < 3 * count; ++i) {
              if (wide) {
                store(out + i * sizeof(double), static_cast<double>(from.data[i]), order);
              } else {
                store(out + i * sizeof(float), to_float32(from.data[i], file_.name()), order);
              }
            }
          });
    });
  }

  OutputFile file_;
  std::endian order_;
  std::string wide_header_;
  std::size_t points_;
  double diagonal_;
  Scalar scalar_ = Scalar::kFloat;
  bool is_blurred_ = false;
  std::size_t final_size_ = 0;
  /// The first block after those that were prepared.
  std::size_t prepared_ = 0;
  std::string bytes_;
};

Layout npy_layout(const NpyHeader& header, const std::string& name, const ReadOptions& options) {
  if (!holds_floats(header)) {
    fail("{}: the array's type is {}; save it as float32 or float64", name, header.type_text);
  }
  const std::optional<PointShape> shape = point_shape(header);
  if (!shape) {
    fail(
        "{}: the array's shape is {}; it must be (frames, vertices, 3), (frames, 3 × vertices) or (vertices, "
        "3)",
        name, header.shape_text);
  }
  const auto [frames, vertices, flat] = *shape;
  Layout layout{
      frames, vertices, header.offset, header.type == "f4" ? 4U : 8U, header.order, header.fortran_order,
      flat};
  // Only a mesh's vertices can confirm this, as the rows might be points with their normals.
  if (flat && (options.rest == nullptr || options.rest->face_count() == 0)) {
    layout.notes.emplace_back(
        fmt::format("{}: the array's shape is {}, so each row was read as a frame of {} vertices", name,
                    header.shape_text, vertices));
  }
  return layout;
}

Layout npz_layout(ZipArchive& archive, const ReadOptions& options) {
  Notes notes;
  const NpyHeader header = NpzContents(archive, options.rest).select(options.clip, notes);
  Layout layout = npy_layout(header, archive.name(), options);
  layout.notes.insert(layout.notes.end(), notes.begin(), notes.end());
  return layout;
}

Layout pc2_header(const InputFile& file) {
  const std::string header = file.read(0, 32);
  if (!header.starts_with(kPc2Magic)) {
    fail("{}: this is not a PC2 file: it does not start with POINTCACHE2", file.name());
  }
  Layout layout{
      .frames = load<std::int32_t>(&header[28]), .vertices = load<std::int32_t>(&header[16]), .offset = 32};
  const SampleFrames samples{load<float>(&header[20]), load<float>(&header[24])};
  if (std::isfinite(samples.start + samples.step) && samples.step > 0) layout.sample_frames = samples;
  return layout;
}

Layout mdd_header(const InputFile& file) {
  const std::string header = file.read(0, 8);
  Layout layout{.frames = load<std::int32_t>(header.data(), std::endian::big),
                .vertices = load<std::int32_t>(&header[4], std::endian::big),
                .order = std::endian::big};
  layout.offset = 8 + 4 * static_cast<std::size_t>(std::max<std::int64_t>(layout.frames, 0));
  if (layout.frames > 1 && layout.offset <= file.size()) {
    const double duration =
        static_cast<double>(load<float>(file.read(layout.offset - 4, 4).data(), std::endian::big)) -
        load<float>(file.read(8, 4).data(), std::endian::big);
    // The times are floats, so only the rate's first three decimals mean anything.
    const double fps = std::round(1000 * static_cast<double>(layout.frames - 1) / duration) / 1000;
    if (fps > 0 && fps <= 1e6) layout.fps = fps;
  }
  return layout;
}

}  // namespace

std::unique_ptr<FrameSource> open_npy(const Path& path, const ReadOptions& options) {
  return std::make_unique<CacheSource<InputFile>>(
      path, [&](const InputFile& file) { return npy_layout(read_npy_header(file), file.name(), options); });
}

std::unique_ptr<FrameSource> open_npz(const Path& path, const ReadOptions& options) {
  return std::make_unique<CacheSource<ZipArchive>>(
      path, [&](ZipArchive& archive) { return npz_layout(archive, options); });
}

Mesh read_npz(const Path& path) {
  ZipArchive archive(path);
  NpzContents contents(archive, nullptr);
  Mesh mesh = first_frame_of(*open_npz(path, {.clip = contents.rest()}));
  contents.add_faces(mesh);
  return mesh;
}

std::vector<std::string> npz_clips(const Path& path) {
  ZipArchive archive(path);
  const std::vector<std::string> names = NpzContents(archive, nullptr).clips();
  // One animation goes by its file's name, as any other cache does.
  return names.size() > 1 ? names : std::vector<std::string>();
}

std::unique_ptr<FrameSource> open_pc2(const Path& path, const ReadOptions& /*options*/) {
  return std::make_unique<CacheSource<InputFile>>(path, pc2_header);
}

std::unique_ptr<FrameSource> open_mdd(const Path& path, const ReadOptions& /*options*/) {
  return std::make_unique<CacheSource<InputFile>>(path, mdd_header);
}

std::unique_ptr<FrameSink> npy_sink(const SinkRequest& request) {
  const std::string shape = fmt::format("({}, {}, 3)", request.frame_count, request.mesh.vertex_count());
  return std::make_unique<CacheSink>(request, npy_header("<f4", shape), std::endian::little,
                                     npy_header("<f8", shape));
}

std::unique_ptr<FrameSink> pc2_sink(const SinkRequest& request) {
  std::string header(kPc2Magic);
  append(header, std::int32_t{1});
  append(header, static_cast<std::int32_t>(request.mesh.vertex_count()));
  const SampleFrames samples =
      request.options.sample_frames.value_or(SampleFrames{static_cast<double>(request.options.start_frame)});
  append(header, to_float32(samples.start, request.path.string()));
  append(header, to_float32(samples.step, request.path.string()));
  append(header, static_cast<std::int32_t>(request.frame_count));
  return std::make_unique<CacheSink>(request, header, std::endian::little);
}

std::unique_ptr<FrameSink> mdd_sink(const SinkRequest& request) {
  std::string header;
  append(header, static_cast<std::int32_t>(request.frame_count), std::endian::big);
  append(header, static_cast<std::int32_t>(request.mesh.vertex_count()), std::endian::big);
  for (std::size_t f = 0; f < request.frame_count; ++f) {
    append(header, static_cast<float>(static_cast<double>(f) / request.options.fps), std::endian::big);
  }
  return std::make_unique<CacheSink>(request, header, std::endian::big);
}

}  // namespace pliant::io
