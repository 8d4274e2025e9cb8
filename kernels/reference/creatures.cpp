// Section 3 of "Darwin's Lake": each joint blends rigid and physical motion, and the parts follow by FFD.

#include "../creatures.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "reference/elements.hpp"

namespace pliant::kernels::reference {
namespace {

using Eigen::AngleAxisd;
using Eigen::Quaterniond;
using Eigen::Vector3d;
using swim::kStep;

using reference::to_eigen;
Vector3d to_eigen(const fast::Float3& v) { return {v[0], v[1], v[2]}; }
Quaterniond to_eigen(const Quaternion& q) { return {q.w, q.v.x, q.v.y, q.v.z}; }
Vec3 from_eigen(const Vector3d& v) { return {v.x(), v.y(), v.z()}; }
Quaternion from_eigen(const Quaterniond& q) { return {q.w(), {q.x(), q.y(), q.z()}}; }

class Engine final : public CreatureEngine {
 public:
  explicit Engine(Lake& lake) : lake_(lake) {}

  void step(int steps) override {
    for (std::size_t m = 0; m < lake_.members.size(); ++m) {
      for (int s = 0; s < steps; ++s) follow(m, steer(m));
    }
  }

  void look_around() override {
    using Cell = std::array<double, 3>;
    const auto cell_of = [&](const Vec3& p, int x = 0, int y = 0, int z = 0) {
      return Cell{std::floor(p.x / lake_.reach) + x, std::floor(p.y / lake_.reach) + y,
                  std::floor(p.z / lake_.reach) + z};
    };
    std::vector<Vec3> centres;
    std::map<Cell, std::vector<std::size_t>> grid;
    for (std::size_t m = 0; m < lake_.members.size(); ++m) {
      grid[cell_of(centres.emplace_back(centre_of(m)))].push_back(m);
    }
    for (std::size_t m = 0; m < centres.size(); ++m) {
      std::set<std::size_t> near;
      for (int k = 0; k < 27; ++k) {
        const std::vector<std::size_t>& cell = grid[cell_of(centres[m], k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1)];
        near.insert(cell.begin(), cell.end());
      }
      Vec3 push;
      for (const std::size_t other : near) {
        const Vec3 away = (centres[m] - centres[other]) /
                          (swim::kRoom * (lake_.members[m].size + lake_.members[other].size));
        if (other != m && norm(away) < 1) push += swim::push_from(away, norm(away), other < m);
      }
      lake_.roots[m].push = push / std::max(norm(push), 1.0);
    }
  }

  void deform(double lead, PointsOut positions, CudaStream /*producer*/) override {
    for (std::size_t m = 0; m < lake_.members.size(); ++m) {
      const Member& member = lake_.members[m];
      const Species& species = lake_.species[member.species];
      const RootState& root = lake_.roots[m];
      for (const Space& space : std::span(lake_.spaces).subspan(species.first_space, species.space_count)) {
        for (Index v = 0; v < lake_.parts[space.part].count; ++v) {
          const Eigen::Vector4d p = part_point(lake_.parts[space.part], v, root.clock, member.part_motion);
          const Vector3d local = on_plane(member, space.planes[0], lead, 1 - p[0], p[1], p[2] * (1 - p[3])) +
                                 on_plane(member, space.planes[1], lead, p[0], p[1], p[2] * p[3]);
          positions.set(member.first_vertex + space.first_vertex + v,
                        root.position + member.size * (lead * root.velocity + from_eigen(local)));
        }
      }
    }
  }

 private:
  [[nodiscard]] Vec3 centre_of(std::size_t m) const {
    const Member& member = lake_.members[m];
    const Index joints = lake_.species[member.species].joint_count;
    Vec3 centre = lake_.roots[m].position;
    for (Index k = 0; k < joints; ++k) {
      centre += member.size * lake_.states[member.first_joint + k].position / joints;
    }
    return centre;
  }

  /// The way to the next point of the path, in the creature's sizes; zero once it has arrived.
  Vector3d way_to_go(std::size_t m) {
    const Order& order = lake_.orders[m];
    RootState& root = lake_.roots[m];
    if (root.serial != order.serial) root.next_point = 0;
    root.serial = order.serial;
    if (root.next_point >= order.point_count) return Vector3d::Zero();
    Vector3d way = to_eigen(lake_.path_points[order.first_point + root.next_point] - root.position) /
                   lake_.members[m].size;
    const bool last = !order.loop && root.next_point + 1 == order.point_count;
    if (way.norm() < (last ? swim::kArrival : swim::kPassing)) {
      root.next_point = last ? order.point_count : (root.next_point + 1) % order.point_count;
    }
    return way;
  }

  /// Moves the head, and returns the change of its velocity.
  Vector3d steer(std::size_t m) {
    const Member& member = lake_.members[m];
    const Species& species = lake_.species[member.species];
    RootState& root = lake_.roots[m];
    Vector3d way = way_to_go(m);
    way += swim::kSwerve * way.norm() * to_eigen(root.push);
    root.position += kStep * swim::kShove * member.size * root.push;
    const Vector3d own_side = species.side * Vector3d::UnitZ();
    Quaterniond heading = to_eigen(root.heading);
    const Vector3d forward = heading * to_eigen(species.forward);
    const Vector3d side = heading * own_side;
    const Vector3d direction = way.normalized();
    const double urge = std::min(way.norm(), 1.0);
    const double leftwards = -direction.dot(side);
    const double behind = std::max(0.0, -direction.dot(Vector3d::UnitY().cross(side)));

    const auto approach = [](double& value, double wanted) {
      value += swim::kResponse * kStep * (wanted - value);
    };
    const double eagerness = way.isZero(0) ? 0 : swim::kTurnRate;
    approach(root.yaw_rate,
             eagerness * std::clamp(2 * leftwards + (leftwards < -0.01 ? -behind : behind), -1.0, 1.0));
    approach(root.pitch_rate,
             eagerness * (std::clamp(direction.y(), -swim::kSteepest, swim::kSteepest) - forward.y()));
    approach(root.speed, lake_.orders[m].speed * urge * (0.65 + 0.35 * direction.dot(forward)));
    heading = (AngleAxisd(root.yaw_rate * kStep, Vector3d::UnitY()) * heading *
               AngleAxisd(root.pitch_rate * kStep, own_side))
                  .normalized();
    root.heading = from_eigen(heading);

    const Vec3 before = std::exchange(root.velocity, from_eigen(root.speed * forward));
    root.position += kStep * member.size * root.velocity;
    root.clock += kStep * swim::kStrokes * (1 + root.speed);
    const double sway = swim::kSway * root.speed / (root.speed + 0.3) * std::sin(360 * kDegree * root.clock);
    lake_.states[member.first_joint].turn = from_eigen(heading * AngleAxisd(sway, to_eigen(swim::kSwayAxis)));
    return to_eigen(root.velocity - before);
  }

  /// Equation 1, from the head down.
  void follow(std::size_t m, const Vector3d& jolt) {
    const Member& member = lake_.members[m];
    const Species& species = lake_.species[member.species];
    for (Index k = 1; k < species.joint_count; ++k) {
      const Joint& joint = lake_.joints[species.first_joint + k];
      const JointState& parent = lake_.states[member.first_joint + joint.parent];
      JointState& state = lake_.states[member.first_joint + k];
      const Vector3d bone = to_eigen(parent.turn) * to_eigen(joint.bone);
      const Vector3d rigid = to_eigen(parent.position) + bone;
      const Vector3d before = to_eigen(state.position);
      const Vector3d stretch = rigid - before;
      // A backward Euler step, with the spring as stiff as it is now.
      const double stiffness =
          swim::kSpring + swim::kCubicSpring * stretch.squaredNorm() / bone.squaredNorm();
      const Vector3d velocity = (to_eigen(state.velocity) - jolt + kStep * stiffness * stretch) /
                                (1 + kStep * swim::kDamper + kStep * kStep * stiffness);
      const Vector3d after = member.blend * rigid + (1.0 - member.blend) * (before + kStep * velocity);
      state = {from_eigen(after), from_eigen(Vector3d((after - before) / kStep)),
               from_eigen((Quaterniond::FromTwoVectors(bone, after - to_eigen(parent.position)) *
                           to_eigen(parent.turn))
                              .normalized())};
    }
  }

  [[nodiscard]] Eigen::Vector4d part_point(const PartTable& part, Index v, double clock,
                                           double motion) const {
    const auto in_frame = [&](std::size_t f) {
      const float* const at = &lake_.part_points[part.first + f * 4 * part.stride + v];
      return Eigen::Vector4d(at[0], at[part.stride], at[2 * part.stride], at[3 * part.stride]);
    };
    if (part.frames == 0) return in_frame(0);
    const double frame = std::fmod(clock * part.fps, part.frames);
    const auto earlier = static_cast<std::size_t>(frame);
    const double t = frame - std::floor(frame);
    return (1 - motion) * in_frame(0) +
           motion * ((1 - t) * in_frame(1 + earlier) + t * in_frame(1 + (earlier + 1) % part.frames));
  }

  [[nodiscard]] Vector3d on_plane(const Member& member, const ControlPlane& plane, double lead, double share,
                                  double y, double z) const {
    const JointState& joint = lake_.states[member.first_joint + plane.joint];
    const Vector3d offset(share * (plane.centre[0] + y * plane.across[0]),
                          share * (plane.centre[1] + y * plane.across[1]), z * plane.height);
    return share * to_eigen(joint.position + lead * joint.velocity) + to_eigen(joint.turn) * offset;
  }

  Lake& lake_;
};

}  // namespace

std::unique_ptr<CreatureEngine> creature_engine(Lake& lake) { return std::make_unique<Engine>(lake); }

}  // namespace pliant::kernels::reference
