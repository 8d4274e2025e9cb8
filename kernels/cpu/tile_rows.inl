// A vector of frames within one of contact's tiles. It follows lanes.inl.

using Frames = Lanes<hn::CappedTag<float, Contact::kTile>>;

PLIANT_LANE bool any_below(Frames a, Frames b) {
  return !hn::AllFalse(hn::CappedTag<float, Contact::kTile>(), a < b);
}

struct TileRows {
  float* data;

  [[nodiscard]] PLIANT_LANE Frames get(std::size_t row) const {
    return Frames::load(data + row * Contact::kTile);
  }
  PLIANT_LANE void set(std::size_t row, Frames value) const { value.store(data + row * Contact::kTile); }
};
