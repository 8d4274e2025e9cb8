// Contact as kernels/contact_tables.hpp defines it: in doubles, with every pair of balls, and a dense solve.

#include "reference/contact.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <complex>

namespace pliant::kernels::reference {
namespace {

using Eigen::Isometry3d;
using Eigen::Matrix3d;
using Eigen::Matrix3Xd;
using Eigen::RowVectorXd;
using Eigen::Vector3d;
using Freedom = ContactTables::Freedom;
using Shape = ContactTables::Shape;

constexpr double kNowhere = 1e6;

double rise(double value, const std::array<float, 2>& span) {
  const double t = std::clamp((value - span[0]) / (span[1] - span[0]), 0.0, 1.0);
  return 3 * t * t - 2 * t * t * t;
}

double nearness(double clearance) { return 1 - rise(clearance, {0, contact::kNear}); }
double softened(double further) { return std::pow(std::max(1 - further / contact::kSoftness, 0.0), 2); }
Vector3d unit(const Vector3d& v) { return v / std::hypot(v.norm(), 1e-6); }

Eigen::AngleAxisd turn_of(const Vector3d& correction) {
  return {2 * std::atan(correction.norm() / 2),
          correction.isZero(0) ? Vector3d::UnitX() : correction.normalized()};
}

/// One part of one character, as it is moved.
struct Piece {
  const Matrix3Xd& points;
  const std::vector<float>& radii;
  const Shape& shape;
  Isometry3d move = Isometry3d::Identity();

  [[nodiscard]] Vector3d at(Index p) const { return move * Vector3d(points.col(p)); }
  [[nodiscard]] Matrix3Xd centres() const {
    return move * points.middleCols(shape.balls[0], shape.balls[1] - shape.balls[0]);
  }
  [[nodiscard]] auto sizes() const {
    return Eigen::Map<const Eigen::VectorXf>(radii.data() + shape.balls[0], shape.balls[1] - shape.balls[0])
        .cast<double>();
  }
  [[nodiscard]] Matrix3d axes() const {
    return move.linear() * (points.middleCols<3>(shape.box + 1).colwise() - points.col(shape.box));
  }
  [[nodiscard]] Vector3d coordinates(const Vector3d& p) const {
    const Vector3d squares = axes().colwise().squaredNorm().array() + 1e-12;
    return (axes().transpose() * (p - at(shape.box))).cwiseQuotient(squares);
  }
  [[nodiscard]] Vector3d place(const Vector3d& coordinates) const {
    return at(shape.box) + axes() * coordinates;
  }
  [[nodiscard]] Vector3d from_core(const ContactTables::Part& part, const Vector3d& p) const {
    const double along = std::clamp<double>(coordinates(p)[part.core_axis], -part.core, part.core);
    return p - place(along * Vector3d::Unit(part.core_axis));
  }
  [[nodiscard]] double level() const {
    double least = kNowhere;
    for (Index p = shape.probes[0]; p < shape.probes[1]; ++p) least = std::min(least, at(p).y());
    return least;
  }
  [[nodiscard]] Vector3d bottom() const {
    const double least = level();
    Eigen::Vector4d sum(0, 0, 0, 1e-20);
    for (Index p = shape.probes[0]; p < shape.probes[1]; ++p) {
      sum += softened(at(p).y() - least) * at(p).homogeneous();
    }
    return sum.hnormalized();
  }
  /// As z + ix.
  [[nodiscard]] std::complex<double> heading() const {
    const Vector3d x = unit(axes().col(0));
    const Vector3d z = unit(axes().col(2));
    return {x.x() + z.z(), z.x() - x.z()};
  }
};

struct Closest {
  Closest(const Piece& limb, const Piece& other) {
    const Matrix3Xd own = limb.centres();
    const Matrix3Xd theirs = other.centres();
    Eigen::MatrixXd gaps(theirs.cols(), own.cols());
    if (gaps.size() == 0) return;
    for (Eigen::Index i = 0; i < own.cols(); ++i) {
      gaps.col(i) = ((theirs.colwise() - own.col(i)).colwise().norm().transpose() - other.sizes()).array() -
                    limb.radii[limb.shape.balls[0] + i];
    }
    gap = gaps.minCoeff();
    double total = 1e-20;
    for (Eigen::Index i = 0; i < own.cols(); ++i) {
      for (Eigen::Index j = 0; j < theirs.cols(); ++j) {
        const double share = softened(gaps(j, i) - gap);
        if (share == 0) continue;
        const Vector3d way = own.col(i) - theirs.col(j);
        const Vector3d out = way / (way.norm() + 1e-6);
        total += share;
        place += share * (own.col(i) - limb.radii[limb.shape.balls[0] + i] * out);
        normal += share * out;
      }
    }
    place /= total;
    normal /= total;
  }

  double gap = kNowhere;
  Vector3d place = Vector3d::Zero();
  Vector3d normal = Vector3d::Zero();
};

class FrameSolver {
 public:
  FrameSolver(const ContactTables& tables, const ContactPoints& points, std::span<const float> cue)
      : corrections(Matrix3Xd::Zero(3, std::ssize(tables.hinges))),
        moves(tables.hinges.size(), Isometry3d::Identity()),
        tables_(tables),
        points_(points) {
    double support = kNowhere;
    double own_support = kNowhere;
    for (const ContactTables::Part& part : tables.parts) {
      support = std::min(support, theirs(part).level());
      own_support = std::min(own_support, ours(part).level());
    }
    const double given = cue.empty() ? 0 : cue[0];
    const double floor = std::lerp(given, support, rise(given - support, contact::kSinking));
    floor_ = tables.travel * floor;
    double held = 0;
    for (const ContactTables::Part& part : tables.parts) {
      const double height = std::clamp(theirs(part).level() - floor, 0.0, 1.0);
      const double beyond_reach =
          rise((ours(part).level() - own_support) / (part.sole == kNoIndex ? 1 : contact::kSoleReach),
               contact::kOutOfReach);
      const double hold = (1 - rise(height, part.holds)) * (1 - beyond_reach);
      Vector3d shift = Vector3d::Zero();
      if (part.sole != kNoIndex) {
        shift = cue.empty() ? foothold(part) : Vector3d(cue[1 + 2 * part.sole], 0, cue[2 + 2 * part.sole]);
      }
      stands_.push_back(
          {hold, std::lerp(ours(part).level() - floor_, tables.travel * height, hold), hold * shift});
      held += hold;
      corrections(1, 0) += stands_.back().height - (ours(part).level() - floor_);
    }
    for (const ContactTables::Pair& pair : tables.pairs) touches_.push_back(touch_of(pair));
    corrections(1, 0) /= std::max(held, 1.0);
    pose();
  }

  void pose() {
    for (Index h = 0; h < moves.size(); ++h) {
      const ContactTables::Hinge& hinge = tables_.hinges[h];
      Vector3d v = corrections.col(h);
      if (hinge.freedom == Freedom::kBend) {
        const auto [axis, bent] = bend_of(hinge);
        const double room = std::max(std::atan(contact::kSharpest) - bent, 0.0);
        v = std::clamp(v.dot(axis), -2 * std::tan(bent), 2 * std::tan(room)) * axis;
      }
      if (v.norm() > hinge.reach) v *= hinge.reach / v.norm();
      corrections.col(h) = v;
      const Eigen::Translation3d pivot(points_.target.col(hinge.point));
      moves[h] = hinge.freedom == Freedom::kShift
                     ? move_of(hinge.parent) * Eigen::Translation3d(v)
                     : move_of(hinge.parent) * pivot * turn_of(v) * pivot.inverse();
    }
  }

  void step(int round) {
    round_ = round;
    is_last_ = tables_.has_cues && round >= contact::kSmoothedRounds;
    const Eigen::Index size = corrections.size();
    matrix_.setZero(size, size);
    side_.setZero(size);
    for (Eigen::Index u = 0; u < size; ++u) {
      const ContactTables::Hinge& hinge = tables_.hinges[u / 3];
      matrix_(u, u) = hinge.stiffness[u % 3] /
                      (1 + contact::kLeastEase - std::pow(corrections.col(u / 3).norm() / hinge.reach, 2));
    }
    for (std::size_t k = 0; k < stands_.size(); ++k) stand(tables_.parts[k], stands_[k]);
    for (std::size_t k = 0; k < touches_.size(); ++k) keep_apart(tables_.pairs[k], touches_[k]);
    const Eigen::VectorXd steps = matrix_.llt().solve(side_);
    for (Eigen::Index h = 0; h < corrections.cols(); ++h) {
      const ContactTables::Hinge& hinge = tables_.hinges[h];
      const Vector3d own = move_of(hinge.parent).linear().transpose() * steps.segment<3>(3 * h);
      const Vector3d before = corrections.col(h);
      if (hinge.freedom == Freedom::kShift) {
        corrections.col(h) += own;
        continue;
      }
      const Eigen::Quaterniond both = Eigen::Quaterniond(2, own.x(), own.y(), own.z()) *
                                      Eigen::Quaterniond(2, before.x(), before.y(), before.z());
      corrections.col(h) = 2 * both.vec() / std::max(both.w(), 2.0);
    }
  }

  [[nodiscard]] ContactResult result() const {
    const auto in_full = [](double share) { return rise(share, {contact::kInFull, 1}); };
    Unresolved left;
    const auto worsen = [](float& worst, double amount) {
      worst = std::max(worst, static_cast<float>(amount));
    };
    for (std::size_t k = 0; k < stands_.size(); ++k) {
      const double clearance = ours(tables_.parts[k]).level() - floor_;
      worsen(left.floor, -clearance);
      if (tables_.parts[k].sole != kNoIndex) {
        worsen(left.floor, in_full(stands_[k].hold) * (clearance - stands_[k].height));
      }
    }
    for (std::size_t k = 0; k < touches_.size(); ++k) {
      const ContactTables::Pair& pair = tables_.pairs[k];
      const double gap = Closest(ours(tables_.parts[pair.limb]), ours(tables_.parts[pair.other])).gap;
      if (pair.weight == 1) worsen(left.overlap, -gap - pair.give);
      worsen(left.gap, in_full(touches_[k].share) * (gap - touches_[k].widest));
    }
    return {moves, left};
  }

  Matrix3Xd corrections;
  std::vector<Isometry3d> moves;

 private:
  struct Stand {
    double hold;
    double height;
    Vector3d shift;
  };
  struct Touch {
    double share = 0;
    double widest = 0;
    Vector3d side = Vector3d::Zero();
    Vector3d on_limb = Vector3d::Zero();
    Vector3d on_other = Vector3d::Zero();
    Vector3d between = Vector3d::Zero();
  };

  [[nodiscard]] Isometry3d move_of(Index h) const {
    return h == kNoIndex ? Isometry3d::Identity() : moves[h];
  }
  [[nodiscard]] Piece theirs(const ContactTables::Part& part) const {
    return {points_.source, tables_.source_radii, part.source};
  }
  [[nodiscard]] Piece ours(const ContactTables::Part& part) const {
    return {points_.target, tables_.target_radii, part.target, moves[part.hinge]};
  }

  /// Its axis as it was given, and half the angle by which it was bent.
  [[nodiscard]] std::pair<Vector3d, double> bend_of(const ContactTables::Hinge& hinge) const {
    const auto to = [&](Index k) {
      return unit(points_.target.col(hinge.point + k) - points_.target.col(hinge.point));
    };
    const Vector3d normal = to(2).cross(to(1));
    const Vector3d axis = unit(normal + contact::kRestAxis * to(3));
    return {axis, std::atan2(std::max(normal.dot(axis), 0.0), 1.001 - to(1).dot(to(2)))};
  }

  [[nodiscard]] Vector3d foothold(const ContactTables::Part& part) const {
    using Complex = std::complex<double>;
    const auto blend = [](Complex from, Complex to, double share) {
      const Complex mean = from + share * (to - from);
      return mean / std::hypot(std::abs(mean), 1e-6);
    };
    const Complex trunk = blend(theirs(tables_.parts[0]).heading(), 0, 0);
    const Complex foot = blend(theirs(part).heading(), 0, 0);
    const Complex own = blend(foot, trunk, rise(1 - (foot * std::conj(trunk)).real(), contact::kPivoting));
    const Complex turn = blend(1, own, rise(1 - own.real(), contact::kSwaying));
    const Index first = part.sole * ContactTables::kSolePoints;
    const RowVectorXd levels = points_.source.row(1).segment(first, ContactTables::kSolePoints) +
                               points_.target.row(1).segment(first, ContactTables::kSolePoints);
    Eigen::Vector4d sum = Eigen::Vector4d::Zero();
    for (Index p = first; p < first + ContactTables::kSolePoints; ++p) {
      const Complex offset = turn * Complex(tables_.apart[p][1], tables_.apart[p][0]);
      const Vector3d gap = tables_.travel * points_.source.col(p) - points_.target.col(p);
      sum += softened((levels[p - first] - levels.minCoeff()) / 4) *
             Eigen::Vector4d(gap.x() + offset.imag(), 0, gap.z() + offset.real(), 1);
    }
    const double upright =
        std::max(unit(theirs(tables_.parts[0]).axes().col(1)).y(), unit(theirs(part).axes().col(1)).y());
    return rise(upright, contact::kUpright) * sum.hnormalized();
  }

  [[nodiscard]] Touch touch_of(const ContactTables::Pair& pair) const {
    const ContactTables::Part& limb = tables_.parts[pair.limb];
    const ContactTables::Part& other = tables_.parts[pair.other];
    Touch touch;
    if (limb.source.balls[0] == limb.source.balls[1]) return touch;
    touch.side = unit(theirs(other).from_core(other, points_.source.col(limb.source.box)));
    if (!pair.may_touch) return touch;
    const Closest closest(theirs(limb), theirs(other));
    touch.share = 1 - rise(closest.gap,
                           {contact::kTouching, pair.do_both_yield ? contact::kHandsApart : contact::kApart});
    if (touch.share == 0) return touch;
    const double gap = std::max(closest.gap, 0.0);
    const Vector3d way = gap * unit(closest.normal);
    touch.on_limb = theirs(limb).coordinates(closest.place);
    touch.on_other = theirs(other).coordinates(closest.place - way);
    touch.between = touch.share * way +
                    (1 - touch.share) * (ours(limb).place(touch.on_limb) - ours(other).place(touch.on_other));
    const double goal = contact::kCloser * gap;
    touch.widest = std::lerp(std::max(Closest(ours(limb), ours(other)).gap, goal), goal, touch.share);
    return touch;
  }

  /// How a point and the turn about it change with the steps of the hinges from one up to another.
  [[nodiscard]] Eigen::MatrixXd jacobian(Index from, Index until, const Vector3d& point) const {
    Eigen::MatrixXd all = Eigen::MatrixXd::Zero(6, corrections.size());
    for (Index h = from; h != until; h = tables_.hinges[h].parent) {
      const ContactTables::Hinge& hinge = tables_.hinges[h];
      auto own = all.middleCols<3>(Eigen::Index{3} * h);
      if (hinge.freedom == Freedom::kShift) {
        own.topRows<3>().setIdentity();
        continue;
      }
      Matrix3d spin = Matrix3d::Identity();
      if (hinge.freedom == Freedom::kBend) {
        const Vector3d axis = moves[h].linear() * bend_of(hinge).first;
        spin = axis * axis.transpose();
      }
      own.topRows<3>() = spin.colwise().cross(point - moves[h] * Vector3d(points_.target.col(hinge.point)));
      own.bottomRows<3>() = spin;
    }
    return all;
  }

  [[nodiscard]] double past(double amount) const {
    return is_last_ ? std::copysign(std::max(std::abs(amount) - contact::kClosingSlack, 0.0), amount)
                    : amount;
  }

  void want(const RowVectorXd& slope, double amount, double weight) {
    if (weight == 0) return;
    matrix_ += weight * slope.transpose() * slope;
    const double longest = contact::kLongestStep;
    side_ += weight * std::clamp(amount, -longest, longest) * slope.transpose();
  }

  void stand(const ContactTables::Part& part, const Stand& aim) {
    const Piece piece = ours(part);
    const double clearance = piece.level() - floor_;
    const Vector3d point = piece.bottom();
    const Eigen::MatrixXd slopes = jacobian(part.hinge, kNoIndex, point);
    const Matrix3d trunk = Piece{points_.target, tables_.target_radii, tables_.parts[0].target}.axes();
    Vector3d way_up = std::max(-clearance, 0.0) / contact::kBuried *
                      (part.trails[0] * unit(trunk.col(0)) + part.trails[2] * unit(trunk.col(2)));
    way_up.y() = 1;
    want(way_up.normalized().transpose() * slopes.topRows<3>(),
         past(std::max(-clearance, aim.hold * (aim.height - clearance))),
         contact::kTouchWeight * aim.hold + nearness(clearance));
    if (part.sole == kNoIndex) return;
    const Vector3d way = piece.move.inverse() * point + aim.shift - point;
    for (const int c : {0, 2}) {
      want(slopes.row(c), past(way[c]), contact::kTouchWeight * aim.hold);
    }
    const Eigen::AngleAxisd tilt(piece.move.linear());
    for (const int c : {0, 1, 2}) {
      want(slopes.row(3 + c), is_last_ ? 0 : -2 * std::sin(tilt.angle() / 2) * tilt.axis()[c],
           contact::kLevelWeight * aim.hold);
    }
  }

  void keep_apart(const ContactTables::Pair& pair, const Touch& aim) {
    const ContactTables::Part& limb = tables_.parts[pair.limb];
    const ContactTables::Part& other = tables_.parts[pair.other];
    const auto slopes_at = [&](const Vector3d& point) -> Eigen::MatrixXd {
      const Index yielding = pair.do_both_yield ? other.hinge : pair.common;
      return (jacobian(limb.hinge, pair.common, point) - jacobian(yielding, pair.common, point)).topRows<3>();
    };
    const Closest closest(ours(limb), ours(other));
    const double clearance = closest.gap + pair.give;
    if (clearance >= contact::kNear && aim.share == 0) return;
    const double depth = std::max(-clearance, 0.0);
    const Vector3d way_out = unit(ours(other).from_core(other, closest.place) + 2 * depth * aim.side);
    const double amount = std::max(-clearance, aim.share * std::min(aim.widest - closest.gap, 0.0));
    const double longest = contact::body_step(round_, tables_.has_cues);
    const double solid = round_ < contact::kPlacingRounds && pair.do_both_yield ? 1 - aim.share : 1;
    want(unit(closest.normal + depth / contact::kDeep * way_out).transpose() * slopes_at(closest.place),
         std::clamp(amount, -longest, longest),
         solid * (contact::kTouchWeight * aim.share + pair.weight * nearness(clearance)));
    if (aim.share == 0 || is_last_) return;
    const Vector3d own = ours(limb).place(aim.on_limb);
    const Vector3d way = ours(other).place(aim.on_other) + aim.between - own;
    const Eigen::MatrixXd slopes = slopes_at(own);
    for (const int c : {0, 1, 2}) {
      want(slopes.row(c), std::clamp(way[c], -longest, longest), contact::kPlaceWeight * aim.share);
    }
    if (!pair.do_both_yield) return;
    for (const Index hinge : {limb.hinge, other.hinge}) {
      const Eigen::AngleAxisd turn(moves[hinge].linear() * moves[pair.common].linear().transpose());
      for (const int c : {0, 1, 2}) {
        want(jacobian(hinge, pair.common, own).row(3 + c), -2 * std::sin(turn.angle() / 2) * turn.axis()[c],
             contact::kFacingWeight * aim.share);
      }
    }
  }

  const ContactTables& tables_;
  const ContactPoints& points_;
  double floor_ = 0;
  int round_ = 0;
  bool is_last_ = false;
  std::vector<Stand> stands_;
  std::vector<Touch> touches_;
  Eigen::MatrixXd matrix_;
  Eigen::VectorXd side_;
};

void smooth(std::span<FrameSolver> solvers, const ContactCues& cues) {
  std::vector<Matrix3Xd> before(solvers.size());
  std::ranges::transform(solvers, before.begin(), &FrameSolver::corrections);
  for (std::size_t f = 0; f < solvers.size(); ++f) {
    solvers[f].corrections.setZero();
    for (Index k = cues.starts[f]; k < cues.starts[f + 1]; ++k) {
      solvers[f].corrections += cues.neighbours[k].weight * before[cues.neighbours[k].frame];
    }
  }
}

Matrix3Xd gathered(const SurfaceContact::Points& points, std::span<const Vec3> vertices) {
  Matrix3Xd all(3, points.starts.size() - 1);
  for (Eigen::Index p = 0; p < all.cols(); ++p) {
    Vec3 sum;
    double left = 1;
    for (Index k = points.starts[p + 1]; k-- > points.starts[p];) {
      const double weight = k == points.starts[p] ? left : points.terms[k].weight;
      sum += weight * points.placing(vertices[points.terms[k].vertex]);
      left -= weight;
    }
    all.col(p) << sum.x, sum.y, sum.z;
  }
  return all;
}

}  // namespace

std::vector<ContactResult> solve_contact(const ContactTables& tables, std::span<const ContactPoints> frames,
                                         const ContactCues& cues) {
  std::vector<FrameSolver> solvers;
  solvers.reserve(frames.size());
  const std::size_t size = tables.has_cues ? tables.cue_size() : 0;
  for (std::size_t f = 0; f < frames.size(); ++f) {
    solvers.emplace_back(tables, frames[f], cues.values.subspan(f * size, size));
  }
  for (int round = 0; round < contact::kRounds; ++round) {
    for (FrameSolver& solver : solvers) solver.step(round);
    if (tables.has_cues && round < contact::kSmoothedRounds) smooth(solvers, cues);
    for (FrameSolver& solver : solvers) solver.pose();
  }
  std::vector<ContactResult> results(frames.size());
  std::ranges::transform(solvers, results.begin(), &FrameSolver::result);
  return results;
}

Unresolved correct_surface(const SurfaceContact& surface, std::span<const Vec3> pose, std::span<Vec3> frame) {
  const ContactPoints points{gathered(surface.source, pose), gathered(surface.target, frame)};
  const auto [moves, unresolved] = solve_contact(surface.tables, {&points, 1}, {})[0];
  const Affine back = inverse(surface.target.placing);
  for (std::size_t v = 0; v < frame.size(); ++v) {
    const auto [hinge, share] = surface.riders[v];
    const Vec3 placed = surface.target.placing(frame[v]);
    const Vector3d p(placed.x, placed.y, placed.z);
    const Vector3d q =
        share * (moves[hinge] * p) + (1.0 - share) * (moves[surface.tables.hinges[hinge].parent] * p);
    frame[v] = back({q.x(), q.y(), q.z()});
  }
  return unresolved;
}

}  // namespace pliant::kernels::reference
