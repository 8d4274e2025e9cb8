#pragma once

#include <cstddef>

#include "cuda/runtime.hpp"
#include "points.hpp"
#include "shared/contact_rows.hpp"
#include "shared/surface_contact.hpp"

namespace pliant::kernels::cuda {

/// One frame's entries in rows that hold a whole batch, so that a warp reads and writes whole lines.
struct FrameRows {
  float* entries;
  std::size_t stride;

  [[nodiscard]] __device__ float get(std::size_t row) const { return entries[row * stride]; }
  __device__ void set(std::size_t row, float value) const { entries[row * stride] = value; }
};

/// The tables on the device.
class ContactLayout {
 public:
  explicit ContactLayout(const ContactTables& tables);

  [[nodiscard]] const fast::ContactView& view() const { return view_; }

 private:
  DeviceArray<ContactTables::Hinge> hinges_;
  DeviceArray<ContactTables::Unknown> unknowns_;
  DeviceArray<ContactTables::Part> parts_;
  DeviceArray<ContactTables::Pair> pairs_;
  DeviceArray<float> source_radii_;
  DeviceArray<float> target_radii_;
  DeviceArray<std::array<float, 2>> apart_;
  fast::ContactView view_;
};

/// Contact for a batch of frames. Each row has an entry for each of them.
class Contact {
 public:
  explicit Contact(const ContactLayout& layout) : view_(layout.view()) {}

  /// The stream has to be idle if there are more frames than before.
  void reserve(std::size_t frames);
  /// Where the caller places the points.
  [[nodiscard]] float* source_points() { return scratch_.span().data(); }
  [[nodiscard]] float* target_points() { return kept_.span().data(); }
  /// The stream has to be done with the cues of the batch before.
  void solve(std::size_t frames, const ContactCues& cues, const Stream& stream);
  [[nodiscard]] float* moves(std::size_t frames) { return target_points() + view_.move(0) * frames; }

 private:
  fast::ContactView view_;
  DeviceArray<float> kept_;
  DeviceArray<float> scratch_;
  Staged<float> cues_;
  Staged<Index> starts_;
  Staged<ContactCues::Neighbour> neighbours_;
};

struct SurfaceLayout {
  explicit SurfaceLayout(const SurfaceContact& surface);

  ContactLayout contact;
  std::size_t vertices;
  DeviceArray<Index> source_starts;
  DeviceArray<SurfaceContact::Term> source_terms;
  DeviceArray<Index> target_starts;
  DeviceArray<SurfaceContact::Term> target_terms;
  DeviceArray<SurfaceContact::Rider> riders;
  fast::SurfaceView view;
};

/// Corrects solved frames on the device. They come as doubles, so that floats in the result are those that
/// doubles round to.
class SurfaceCorrector {
 public:
  SurfaceCorrector(const SurfaceLayout& layout, std::size_t capacity);

  /// Where frames are to be solved into, as three numbers for each vertex.
  [[nodiscard]] DeviceSpan<double> room() { return solved_.span(); }
  void apply(PointsIn poses, std::size_t source_size, std::size_t count, PointsOut frames,
             const Stream& stream);
  /// For the frames of the last batch. It waits for the stream.
  void read(std::span<Unresolved> left, const Stream& stream);

 private:
  const SurfaceLayout& layout_;
  Contact contact_;
  DeviceArray<Affine> moves_;
  DeviceArray<double> solved_;
  Staged<Unresolved> unresolved_;
};

}  // namespace pliant::kernels::cuda
