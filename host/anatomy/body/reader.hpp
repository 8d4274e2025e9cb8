#pragma once

#include <string_view>

#include "anatomy/body/arms.hpp"
#include "anatomy/body/legs.hpp"
#include "anatomy/body/physique.hpp"
#include "anatomy/body/stands.hpp"

namespace pliant::anatomy {

inline constexpr std::array kSides{1, -1};
inline constexpr Vec3 kOverhead{0, 1, 0};

/// Finds a physique in one stand, or says what has to change first. person.cpp and creature.cpp have the
/// parts for each kind.
class BodyReader {
 public:
  enum class Outcome { kFound, kFailed, kFacesBack, kHoldsProps };

  /// The surface has to outlive it.
  BodyReader(const Surface& surface, const Stand& stand);

  Outcome read();
  Physique& body() { return body_; }
  /// Why it failed, as a clause.
  [[nodiscard]] std::string_view obstacle() const { return obstacle_; }

 private:
  Outcome fail(std::string_view obstacle) {
    obstacle_ = obstacle;
    return Outcome::kFailed;
  }
  [[nodiscard]] bool is_upright() const;
  /// `lead` is the evidence for a front along +z, which counts from 1 on.
  bool faces_back(double lead);
  void mirror(LeftAndRight<Course>& pair) const {
    if (body_.is_symmetric) pair[1] = pair[0].mirrored();
  }
  Outcome find_arms(const Course& trunk, std::span<const Course> others, bool has_hands);
  bool drop_props(const Outgrowths& outgrowths, const Course& way);
  [[nodiscard]] Hand hand_of(const Outgrowths& outgrowths, const Course& arm) const;
  void add_hand(const Outgrowths& outgrowths, Arm& arm) const;

  Outcome read_person();
  [[nodiscard]] bool is_skirted(const Vec3& thigh) const;
  [[nodiscard]] double hip_height(const Column& leg, const Column& trunk, double shoulders) const;
  [[nodiscard]] double head_height(const Column& trunk, double shoulders, double crown) const;
  [[nodiscard]] double front_lead(const LeftAndRight<Column>& legs) const;
  [[nodiscard]] bool is_plausible() const;

  Outcome read_creature();
  [[nodiscard]] double head_lead() const;
  [[nodiscard]] Course find_back() const;
  [[nodiscard]] std::vector<Vec3> way_out(const Paths& paths, std::span<const char> is_leg,
                                          double sign) const;
  [[nodiscard]] Course leg_of_creature(const Vec3& start, const Course& back, int side) const;
  [[nodiscard]] double head_on(const Course& back, double chest) const;

  const Surface& surface_;
  bool is_usual_;
  Physique body_;
  const Solid& solid_ = body_.solid;
  /// The surface's nodes, placed.
  std::vector<Vec3> points_;
  Pieces pieces_;
  double crotch_ = 0;
  LeftAndRight<std::vector<Vec3>> feet_;
  std::string_view obstacle_;
};

}  // namespace pliant::anatomy
