#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace pliant {

/// Sorts items whose order starts with an index, `key(item)`, that few of them share, such as edges by their
/// lower vertex. It takes linear time.
template <class Item, class Key>
void bucket_sort(std::vector<Item>& items, Key key) {
  std::size_t buckets = 0;
  for (const Item& item : items) buckets = std::max<std::size_t>(buckets, key(item) + std::size_t{1});
  if (buckets > items.size()) return std::sort(items.begin(), items.end());
  std::vector<std::size_t> next(buckets + 1);
  for (const Item& item : items) ++next[key(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Item& item : std::vector(items)) items[next[key(item)]++] = item;
  for (std::size_t b = 0; b < buckets; ++b) {
    std::sort(items.begin() + (b == 0 ? 0 : next[b - 1]), items.begin() + next[b]);
  }
}

}  // namespace pliant
