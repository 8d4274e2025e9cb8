#include "formats/svg/svg.hpp"

#include "support/support.hpp"

namespace pliant::test {
namespace {

using io::svg::parse_path;

double area_of(const Drawing::Line& line) {
  double sum = 0;
  for (std::size_t i = 0; i < line.size(); ++i) sum += cross(line[i], line[(i + 1) % line.size()]).z / 2;
  return sum;
}

TEST(Svg, EveryPathCommandEnclosesItsKnownArea) {
  constexpr double kPi = 180 * kDegree;
  for (const auto& [data, area] : {std::pair("M1 1H4V3L1 3Z", 6.0),
                                   {"m1,1 3,0 0,2-3 0z", 6},
                                   {"M0 0h.5.5v1e1h-1", 10},
                                   {"M0 0Q1-3 2 0", 2},
                                   {"M0 0q1 3 2 0t2 0T6 0", -2},
                                   {"M0 0C0-1 5-1 5 0", 3},
                                   {"M0 0c0 1 5 1 5 0s5-1 5 0S15 1 15 0", -3},
                                   {"M0 0A1 1 0 0 1 4 0", 2 * kPi},
                                   {"M2 0a2 2 0 10-2 2L0 0", -3 * kPi},
                                   {"M0 0a3 1 90 0 1 0 6", 1.5 * kPi}}) {
    EXPECT_NEAR(area_of(parse_path(data).at(0)), area, 0.012 * std::abs(area)) << data;
  }
  EXPECT_THAT(parse_path("m1 1 2 0v2zm1 0h1zl0 5").back(), ElementsAre(Vec3{2, 1, 0}, Vec3{2, 6, 0}));
  EXPECT_THAT(error_of([] { parse_path("M0 0 L1"); }), HasSubstr("a number is needed"));
}

TEST(Svg, TransformsApplyFromTheRight) {
  const Affine map =
      io::svg::parse_transform("translate(10) rotate(90, 1, 0),scale(2 3) skewX(45) matrix(1 0 0 1 0 1)");
  EXPECT_LT(norm(map({1, 0, 0}) - Vec3{8, 3, 0}), 1e-12);
}

TEST(Svg, ShapesAreReadWithYUpAndWithoutTheBackgroundOrWhatIsHidden) {
  const Scratch scratch;
  const Drawing drawing = read_drawing(
      scratch.write("a.svg", R"svg(<svg viewBox="0 0 100 100"><style>.a,.b{fill:none;stroke:red}</style>
    <rect width="100%" height="100%"/><defs><circle id="c" r="2"/></defs><g style="display:none"><rect width="9" height="9"/></g>
    <g transform="scale(2)"><use href="#c" x="10" y="10"/></g><rect x="1" y="1" width="10" height="4" rx="1"/>
    <ellipse cx="50" cy="50" rx="3" ry="1"/><polygon points="0,0 4,0 0,3"/><polyline class="b" points="1 2 3 4"/></svg>)svg"));
  std::vector<double> areas(drawing.shapes.size());
  std::transform(drawing.shapes.begin(), drawing.shapes.end(), areas.begin(), area_of);
  EXPECT_THAT(areas, ::testing::Pointwise(::testing::DoubleNear(0.2), {-50.27, -39.14, -9.42, -6.0}));
  EXPECT_THAT(drawing.strokes, ElementsAre(ElementsAre(Vec3{1, -2, 0}, Vec3{3, -4, 0})));
}

}  // namespace
}  // namespace pliant::test
