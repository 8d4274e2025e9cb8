#pragma once

#include "../elements.hpp"
#include "sparse.hpp"

namespace pliant::kernels::cuda {

/// For each item below `count`, the places at which the elements name it, counted through all of their lists.
template <class List>
SparseMatrix places_by_item(const kernels::Elements& elements, std::size_t count, const List& list_of) {
  SparseMatrix by_place;
  by_place.column_count = static_cast<Index>(count);
  for (std::size_t e = 0; e < elements.count(); ++e) {
    for (const Index item : list_of(e)) {
      if (item < count) by_place.columns.push_back(item);
      by_place.offsets.push_back(static_cast<Index>(by_place.columns.size()));
    }
  }
  by_place.values.resize(by_place.columns.size());
  return transpose(by_place);
}

inline SparseMatrix corners_by_node(const kernels::Elements& elements, std::size_t count) {
  return places_by_item(elements, count, [&](std::size_t e) { return elements.nodes_of(e); });
}

}  // namespace pliant::kernels::cuda
