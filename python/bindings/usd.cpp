// Makes pliant._usd one of the file layer's formats, so that every command and every file that names a mesh
// can use it.

#include "bindings.hpp"
#include "core/fail.hpp"
#include "files/file_log.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "formats/frame_checks.hpp"
#include "rig/objects.hpp"

namespace pliant::python {
namespace {

using io::Path;

/// Runs Python from any thread. What it raises becomes an error about the file.
template <class Exception, class Work>
auto in_python(const Path& path, const Work& work) {
  const nb::gil_scoped_acquire lock;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw Interrupted();
    const auto message = nb::cast<std::string>(nb::str(error.value()));
    if (error.matches(PyExc_ImportError)) {
      fail("{}: USD needs usd-core; install pliant[usd] ({})", path.string(), message);
    }
    fail<Exception>("{}: {}", path.string(), io::trimmed(message));
  }
}

/// An instance of one of pliant._usd's classes, which any thread may drop.
class Held {
 public:
  template <class... Args>
  Held(Path path, const char* type, const Args&... args) : path_(std::move(path)) {
    in_python<InputError>(path_, [&] { object_ = nb::module_::import_("pliant._usd").attr(type)(args...); });
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    const nb::gil_scoped_acquire lock;
    object_.reset();
  }

  template <class Result, class Exception = InputError, class... Args>
  Result call(const char* method, const Args&... args) const {
    return in_python<Exception>(path_, [&] {
      const nb::object result = object_.attr(method)(args...);
      if constexpr (!std::is_void_v<Result>) return nb::cast<Result>(result);
    });
  }

 private:
  Path path_;
  nb::object object_;
};

/// The file is opened here first, so that one that is missing gets the usual message.
Path checked(const Path& path) { return io::InputFile(path).name(); }

class Source final : public io::SerialSource {
 public:
  Source(const Path& path, const ReadOptions& options)
      : stage_(path, "Source", checked(path).string(), options.fps, options.blendshapes) {
    for (const std::string& layer : stage_.call<std::vector<std::string>>("layers")) io::log_read(layer);
    std::tie(vertex_count_, frame_count_, fps_) =
        stage_.call<std::tuple<std::size_t, std::size_t, std::optional<double>>>("sizes");
  }

  [[nodiscard]] Mesh mesh() const { return stage_.call<Mesh>("mesh"); }
  [[nodiscard]] std::size_t vertex_count() const override { return vertex_count_; }
  [[nodiscard]] std::size_t frame_count() const override { return frame_count_; }
  [[nodiscard]] std::optional<double> fps() const override { return fps_; }
  [[nodiscard]] std::vector<std::string> frame_names() const override {
    return stage_.call<std::vector<std::string>>("frame_names");
  }
  void read_frame(std::size_t frame, std::span<Vec3> positions) override {
    const auto points = stage_.call<Animation>("frame", frame);
    std::copy_n(points.positions().begin(), positions.size(), positions.begin());
  }

 private:
  Held stage_;
  std::size_t vertex_count_ = 0;
  std::size_t frame_count_ = 0;
  std::optional<double> fps_;
};

class Sink final : public io::FrameSink {
 public:
  explicit Sink(const io::SinkRequest& request)
      : file_(request.path),
        is_far_(io::is_blurred_by_floats(frame_of(request.mesh.positions), diagonal(request.mesh.positions))),
        stage_(request.path, "Sink", request.path.string(),
               std::filesystem::absolute(file_.temporary()).string(), request.mesh, request.frame_count,
               request.options, request.places, is_far_),
        scalar_(request.places.empty() && !is_far_ ? Scalar::kFloat : Scalar::kDouble) {}

  /// Offsets are differences, which floats would blur.
  [[nodiscard]] Scalar scalar() const override { return scalar_; }

  void write(ConstFrameView frames) override {
    std::vector<Vec3> scratch;
    for (std::size_t f = 0; f < frames.frames; ++f) {
      stage_.call<void, OutputError>("write", io::doubles_of(frames, f, scratch));
    }
  }

  Notes commit() override {
    auto notes = stage_.call<Notes, OutputError>("finish");
    file_.commit();
    return notes;
  }

 private:
  io::OutputFile file_;
  bool is_far_;
  Held stage_;
  Scalar scalar_;
};

class StageFile final : public io::AssetFile {
 public:
  explicit StageFile(const Path& path) : stage_(path, "AssetReader", checked(path).string()) {}

  /// False for a stage that is better read as frames.
  bool read_outline() {
    if (!stage_.call<bool>("is_asset")) return false;
    for (const std::string& layer : stage_.call<std::vector<std::string>>("layers")) io::log_read(layer);
    outline = stage_.call<Asset>("outline");
    using Rows = std::array<Vec3, 4>;
    for (const std::optional<Rows>& rows : stage_.call<std::vector<std::optional<Rows>>>("bound_at")) {
      std::optional<Affine>& place = bound_at.emplace_back();
      if (rows) place = {{(*rows)[0], (*rows)[1], (*rows)[2]}, (*rows)[3]};
    }
    return true;
  }

 private:
  Clip read_clip(std::size_t index, std::optional<double> fps, Notes& /*notes*/) const override {
    return stage_.call<Clip>("clip", index, fps);
  }

  Held stage_;
};

std::unique_ptr<io::AssetFile> open_asset(const Path& path) {
  auto file = std::make_unique<StageFile>(path);
  return file->read_outline() ? std::move(file) : nullptr;
}

Notes write_usd(const Path& path, const Asset& asset, const AssetOptions& options) {
  io::OutputFile file(path);
  const Held stage(path, "AssetWriter", path.string(), std::filesystem::absolute(file.temporary()).string(),
                   rig::regularized(asset), options.start_frame);
  auto notes = stage.call<Notes, OutputError>("finish");
  file.commit();
  return notes;
}

std::vector<std::string> named_layers(const Path& path) {
  return in_python<InputError>(path, [&] {
    return nb::cast<std::vector<std::string>>(
        nb::module_::import_("pliant._usd").attr("named_layers")(path.string()));
  });
}

}  // namespace

void bind_usd(nb::module_& module) {
  module.def(
      "is_far",
      [](std::span<const Vec3> points) {
        return io::is_blurred_by_floats(frame_of(points), diagonal(points));
      },
      "points"_a);
  io::provide_usd(
      {.extension = "",
       .open_asset = open_asset,
       .read_mesh = [](const Path& path) { return Source(path, {}).mesh(); },
       .open = [](const Path& path, const ReadOptions& options) -> std::unique_ptr<io::FrameSource> {
         return std::make_unique<Source>(path, options);
       },
       .write_asset = write_usd,
       .sink = [](const io::SinkRequest& request) -> std::unique_ptr<io::FrameSink> {
         return std::make_unique<Sink>(request);
       },
       .layers = named_layers});
}

}  // namespace pliant::python
