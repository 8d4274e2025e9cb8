#include "retarget/spine.hpp"

#include <algorithm>

namespace pliant::retargeting {

Spine::Spine(const Figure& figure, Index holder)
    : body(figure.body), joints(figure.spine), hips(figure.hips) {
  chest = static_cast<std::size_t>(std::ranges::find(joints, holder) - joints.begin()) % joints.size();
  const std::span beyond = joints.subspan(chest + 1);
  auto found = std::ranges::find(beyond, Role::kHead, [&](Index j) { return body.meanings[j].role; });
  is_head_named = found != beyond.end();
  // Eyes, ears and a jaw all hang from it. Else it is the one with most flesh.
  if (found == beyond.end() && !beyond.empty()) {
    found =
        std::find_if(beyond.begin() + 1, beyond.end(), [&](Index j) { return body.children[j].size() > 1; });
  }
  if (found == beyond.end() && body.has_flesh) {
    found = std::ranges::max_element(beyond, {}, [&](Index j) { return body.flesh[j].area; });
  } else if (found == beyond.end() && !beyond.empty()) {
    // A last joint that points nowhere only marks the crown.
    found =
        beyond.end() - (beyond.size() > 2 && body.tip(beyond.back()) == body.place(beyond.back()) ? 2 : 1);
  }
  head = beyond.empty() ? chest : chest + 1 + static_cast<std::size_t>(found - beyond.begin());
}

Vec3 Spine::middle(std::size_t i) const {
  return 0.5 *
         (body.place(joints[i]) + (i + 1 < joints.size() ? body.place(joints[i + 1]) : body.tip(joints[i])));
}

std::vector<Knot> Spine::trunk() const {
  std::vector<Knot> knots{{joints[0], 0}};
  for (std::size_t i = 1; i <= chest; ++i) {
    knots.push_back({joints[i], share_along(middle(i), hips, middle(chest))});
  }
  return knots;
}

std::vector<Knot> Spine::neck() const {
  std::vector<Knot> knots{{joints[chest], -0.5}};
  for (std::size_t i = chest + 1; i < head; ++i) {
    knots.push_back(
        {joints[i], share_along(middle(i), body.place(joints[chest + 1]), body.place(joints[head]))});
  }
  if (head > chest) knots.push_back({joints[head], 1.5});
  return knots;
}

}  // namespace pliant::retargeting
