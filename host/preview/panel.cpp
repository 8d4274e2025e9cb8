#include "preview/panel.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/frame_checks.hpp"
#include "preview/aim.hpp"
#include "preview/film.hpp"

namespace pliant::preview {
namespace {

void check_frame(const std::string& name, std::size_t number, const PreviewFrame& frame, const Mesh& mesh,
                 const PreviewOptions& options) {
  if (frame.positions.size() != mesh.vertex_count()) {
    fail("{}: the frames have {}, but the mesh has {}", name, counted_vertices(frame.positions.size()),
         mesh.vertex_count());
  }
  if ((!frame.colors.empty() && frame.colors.size() != mesh.vertex_count()) ||
      (!frame.lattice.empty() && frame.lattice.size() != options.lattice.point_count())) {
    fail("{}: frame {} has the wrong number of colours or control points", name, number);
  }
  for (const std::vector<Vec3>* points : {&frame.positions, &frame.lattice}) {
    if (!points->empty()) io::check_finite(frame_of(*points), name, number);
    if (std::ranges::any_of(*points, [](const Vec3& p) { return !(norm(p) < 1e100); })) {
      fail("{}: the coordinates are too large to draw", name);
    }
  }
}

bool has_floor(const std::filesystem::path& path, const PreviewOptions& options) {
  return options.floor.value_or(is_film(path));
}

Camera fitted_camera(const std::filesystem::path& path, const PreviewSubject& subject,
                     const PreviewOptions& options) {
  const Mesh& mesh = subject.mesh;
  validate(mesh);
  if (subject.frame_count == 0) fail("{}: each mesh needs at least one frame", path.string());
  for (const Index v : options.handles) {
    if (v >= mesh.vertex_count()) fail("{}: handle vertex {} is out of range", path.string(), v);
  }
  const Aim aim(options.aim, mesh);
  Camera camera(options);
  for (std::size_t f = 0; f < subject.frame_count; ++f) {
    check_interrupt();
    const PreviewFrame frame = subject.frame_at(f);
    check_frame(path.string(), f, frame, mesh, options);
    camera.add_frame(frame.positions, frame.lattice, aim.points(frame.positions));
  }
  camera.aim(is_film(path), has_floor(path, options));
  return camera;
}

}  // namespace

Panel::Panel(const std::filesystem::path& path, const PreviewSubject& subject, PreviewOptions options,
             Notes& notes)
    : subject_(subject),
      options_(std::move(options)),
      camera_(fitted_camera(path, subject, options_)),
      painter_(subject.mesh, camera_, options_, has_floor(path, options_), notes) {}

}  // namespace pliant::preview
