// Patches, against passes through device memory, on neighbours that no tidy mesh has.

#include "cuda/relaxation.cuh"

#include <cmath>
#include <random>

#include "support/support.hpp"

namespace pliant::kernels::cuda {
namespace {

constexpr Index kElements = 2000;
constexpr Index kNodes = 50;

/// `neighbour(e, k)` need not be mutual.
template <class Neighbour>
std::vector<fast::Blend> blends_of(Neighbour neighbour) {
  std::vector<fast::Blend> blends;
  blends.reserve(kElements);
  for (Index e = 0; e < kElements; ++e) {
    blends.push_back({{neighbour(e, 0), neighbour(e, 1), neighbour(e, 2)}, 0.1F, {0.2F, 0.3F, 0.4F}});
  }
  return blends;
}

/// The triangles of a torus, in rows of 40.
Index on_a_torus(Index e, Index k) {
  const Index step = k == 0 ? 1 : k == 1 ? kElements - 1 : e % 2 == 0 ? 41 : kElements - 41;
  return (e + step) % kElements;
}

/// The second frame has stopped.
void expect_the_bits_of_single_passes(const std::vector<fast::Blend>& blends, Lanes lanes, unsigned passes) {
  emulator::reset();
  std::minstd_rand random(passes + 1);  // NOLINT(cert-msc51-cpp)
  std::vector<fast::Shape> shapes;
  shapes.reserve(kElements);
  for (Index e = 0; e < kElements; ++e) {
    shapes.push_back({{e % kNodes, e % 47, e % 43}, 1, 0, 1, {1, 0, 0}, {0, 1, 0}, {1, 0, 0, 0}});
  }
  std::vector<float> moves(lanes.times(std::size_t{3} * kNodes));
  std::ranges::generate(moves, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  std::vector<FrameState> states(lanes.count());
  for (std::size_t f = 0; f < states.size(); ++f) states[f].active = f == 1 ? 0 : 1;

  const DeviceArray shape_table(shapes);
  const DeviceArray blend_table(blends);
  const DeviceArray u(moves);
  const DeviceArray frames(states);
  const Elements elements{shape_table.view(), blend_table.view(), {},   {}, {}, {}, {},
                          u.view(),           frames.view(),      lanes};
  const std::vector<float4> untouched(lanes.times(kElements), float4{1, 0, 0, 0});
  const Stream stream;

  DeviceArray fitted(untouched);
  std::array relaxed{DeviceArray(untouched), DeviceArray(untouched)};
  launch_flat(fit_elements, untouched.size(), stream, elements, fitted.span());
  DeviceSpan<const float4> expected = fitted.view();
  for (unsigned pass = 0; pass < passes; ++pass) {
    launch_flat(relax_elements, untouched.size(), stream, elements,
                Pass{fitted.view(), expected, relaxed[pass % 2].span()});
    expected = relaxed[pass % 2].view();
  }

  const DevicePatches patches{Patches(blends)};
  DeviceArray found(untouched);
  DeviceArray spare(untouched);
  stream.queue(make_routine(
      [&](Graph& graph) { patches.fit_and_relax(elements, passes, found.span(), spare.span(), graph); }));
  stream.wait();

  const auto read = [&](DeviceSpan<const float4> array, bool normalize) {
    std::vector<float4> values(array.size());
    download_bytes(values.data(), array.data(), values.size() * sizeof(float4));
    std::vector<float> numbers;
    for (const float4& value : values) {
      const Quaternion<float> given{value.w, value.x, value.y, value.z};
      const Quaternion<float> q = normalize ? normalized(given) : given;
      numbers.insert(numbers.end(), {q.w, q.x, q.y, q.z});
    }
    return numbers;
  };
  EXPECT_TRUE(read(found.view(), passes > 0) == read(expected, false))
      << passes << " passes in " << lanes.count() << " frames";
}

TEST(Patches, GiveTheBitsOfSinglePasses) {
  for (const unsigned passes : {0, 1, 2, 4, 5, 8, 13}) {
    for (const unsigned shift : {0, 1, 3}) {
      expect_the_bits_of_single_passes(blends_of(on_a_torus), {shift}, passes);
    }
  }
}

TEST(Patches, TakeAnyNeighbours) {
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto anywhere = [&](Index, Index) { return static_cast<Index>(random() % kElements); };
  const auto alone = [](Index e, Index) { return e; };
  const auto one_hub = [](Index e, Index k) { return k == 0 ? 0 : e / 2; };
  for (const std::vector<fast::Blend>& blends : {blends_of(anywhere), blends_of(alone), blends_of(one_hub)}) {
    expect_the_bits_of_single_passes(blends, {2}, 7);
  }
}

TEST(Patches, AreCompactInAnyOrderOfTheElements) {
  // 3 · 667 is 1, modulo the count.
  const Patches cut(
      blends_of([](Index e, Index k) { return on_a_torus(e * 667 % kElements, k) * 3 % kElements; }));
  std::size_t own = 0;
  for (const Patch& patch : cut.patches) own += patch.within[0];
  EXPECT_EQ(own, kElements);
  EXPECT_LE(cut.largest, kPatchMembers);
  // The best patch is a hexagon. It has 6·r² triangles, and two rings take 1 off r.
  const double radius = std::sqrt(kPatchMembers / 6.0);
  const double best = std::pow(radius / (radius - kPatchRings / 2.0), 2);
  EXPECT_LT(cut.members.size(), 1.15 * best * kElements);
}

}  // namespace
}  // namespace pliant::kernels::cuda
