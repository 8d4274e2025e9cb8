// Medit's .mesh, as text: keywords, each with a count and as many records.

#include <algorithm>
#include <array>

#include "formats/formats.hpp"
#include "formats/volumes/words.hpp"

namespace pliant::io {
namespace {

/// Of a tetrahedron. Its corners come first among its nodes.
struct Order {
  std::string_view keyword;
  std::size_t nodes;
};
constexpr std::array<Order, 4> kOrders{
    {{"tetrahedra", 4}, {"tetrahedrap2", 10}, {"tetrahedrap3", 20}, {"tetrahedrap4", 35}}};

class MeditReader {
 public:
  MeditReader(std::string_view text, const Path& path)
      : words_(text, path.string()), volume_{path.string()} {}

  TetMesh read() && {
    if (lower_case(words_.next()) != "meshversionformatted") {
      words_.error("this is not one of Medit's meshes, which start with MeshVersionFormatted");
    }
    // The numbers of a keyword that is of no use here are passed over one by one.
    for (std::string word; !(word = lower_case(words_.next())).empty() && word != "end";) {
      if (word == "dimension" && words_.integer("dimension") != 3) {
        words_.error("only three dimensions can be read");
      }
      if (word == "vertices") read_points();
      if (const auto* order = std::ranges::find(kOrders, word, &Order::keyword); order != kOrders.end()) {
        read_tetrahedra(*order);
      }
      if ((word == "hexahedra" || word == "prisms" || word == "pyramids") && words_.integer("count") != 0) {
        words_.error(fmt::format("it has {}, and only tetrahedra can be solved", word));
      }
      if (parse_number(word) && !list_.empty()) {
        words_.error(fmt::format("there are more {} than their count says", list_));
      }
      if (word != list_) list_ = {};
    }
    for (Tetrahedron& tetrahedron : volume_.tetrahedra) {
      for (Index& corner : tetrahedron) {
        if (corner-- <= volume_.points.size()) continue;
        fail("{}: a tetrahedron uses vertex {}, but there are {}", volume_.name, corner + 1,
             volume_.points.size());
      }
    }
    return std::move(volume_);
  }

 private:
  void read_points() {
    if (!volume_.points.empty()) words_.error("it has a second list of vertices");
    list_ = "vertices";
    for (std::size_t left = checked_count(words_, words_.integer("count"), list_, kMaxVertices); left > 0;
         --left) {
      volume_.points.push_back(
          {words_.real("coordinate"), words_.real("coordinate"), words_.real("coordinate")});
      words_.integer("vertex's reference");
    }
  }

  void read_tetrahedra(const Order& order) {
    list_ = order.keyword;
    const std::size_t count = checked_count(words_, words_.integer("count"), "tetrahedra", kMaxTetrahedra);
    for (std::size_t t = 0; t < count; ++t) {
      Tetrahedron& corners = volume_.tetrahedra.emplace_back();
      for (std::size_t k = 0; k < order.nodes; ++k) {
        const std::int64_t vertex = words_.integer("vertex number");
        if (vertex < 1 || vertex > std::int64_t{kMaxVertices}) {
          words_.error(fmt::format("a tetrahedron uses vertex {}; they are numbered from 1", vertex));
        }
        if (k < corners.size()) corners[k] = static_cast<Index>(vertex);
      }
      words_.integer("tetrahedron's reference");
    }
  }

  Words words_;
  TetMesh volume_;
  /// The keyword whose records have just been read.
  std::string_view list_;
};

}  // namespace

TetMesh read_medit(const Path& path) { return MeditReader(read_text(path), path).read(); }

}  // namespace pliant::io
