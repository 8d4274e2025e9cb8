// The picture of a creature's construction, drawn as flat, coloured faces in layers.

#include "creature/anatomy.hpp"
#include "pliant/preview.hpp"

namespace pliant {
namespace {

class Canvas {
 public:
  void fill(std::span<const Vec3> corners, const Color& color, int layer) {
    std::vector<Index> face;
    for (const Vec3& p : corners) {
      face.push_back(static_cast<Index>(mesh.vertex_count()));
      mesh.positions.push_back({p.x, p.y, 0.001 * layer});
      mesh.colors.push_back(color);
    }
    mesh.add_face(face);
  }

  void line(const Vec3& a, const Vec3& b, double width, const Color& color, int layer) {
    const Vec3 along = 0.5 * width * (a == b ? Vec3{1, 0, 0} : normalized(b - a));
    const Vec3 left{-along.y, along.x, 0};
    fill(std::array{a - along - left, b + along - left, b + along + left, a - along + left}, color, layer);
  }

  Mesh mesh;
};

}  // namespace

void Creature::write_construction(const std::filesystem::path& path) const {
  // By a triangle's number of external edges: junction, sleeve and terminal.
  constexpr std::array<Color, 3> kKinds{{{0.7F, 0.86F, 1, 1}, {1, 1, 1, 1}, {1, 0.86F, 0.45F, 1}}};
  constexpr Color kInk{0.05F, 0.05F, 0.05F, 1};
  constexpr Color kBlue{0.1F, 0.35F, 0.95F, 1};
  const creature::MedialAxis& skeleton = anatomy_->skeleton;
  const creature::Line& outline = skeleton.outline;
  Canvas canvas;
  for (const Triangle& triangle : skeleton.triangles) {
    std::size_t external = 0;
    for (std::size_t k = 0; k < 3; ++k) {
      const Index next = triangle[(k + 1) % 3];
      const bool outer = (triangle[k] + 1) % outline.size() == next;
      external += outer ? 1 : 0;
      canvas.line(outline[triangle[k]], outline[next], outer ? 0.005 : 0.0012,
                  outer ? kInk : Color{0.6F, 0.6F, 0.6F, 1}, outer ? 2 : 1);
    }
    canvas.fill(std::array{outline[triangle[0]], outline[triangle[1]], outline[triangle[2]]},
                kKinds[std::min<std::size_t>(external, 2)], 0);
  }
  for (const creature::Segment& segment : skeleton.segments) {
    const creature::Rib& near = skeleton.ribs[segment.ribs[0]];
    canvas.line(near.left, near.right, 0.004, {0.95F, 0.15F, 0.1F, 1}, 3);
    canvas.line(near.middle(), skeleton.ribs[segment.ribs[1]].middle(), 0.005, kBlue, 4);
  }
  for (const Vec3& joint : skeleton.joints) {
    canvas.line(joint, joint, &joint == skeleton.joints.data() ? 0.03 : 0.016, kBlue, 5);
  }
  Animation frame;
  frame.add_frame(canvas.mesh.positions);
  write_preview(path, canvas.mesh, frame, {.tile_size = 900, .azimuth = 0, .elevation = 0});
}

}  // namespace pliant
