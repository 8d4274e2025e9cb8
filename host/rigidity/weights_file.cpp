#include <algorithm>

#include "io/formats.hpp"
#include "io/table.hpp"
#include "io/text.hpp"
#include "mesh/name.hpp"
#include "mesh/numbering.hpp"
#include "pliant/rigidity.hpp"

namespace pliant {
namespace {

using io::Table;

std::vector<double> painted_colors(const std::filesystem::path& path, const Mesh& mesh,
                                   WeightChannel channel) {
  const Mesh painted = read_mesh(path);
  if (painted.colors.empty()) fail("{}: there are no vertex colours to take weights from", path.string());
  if (numbered_differently(painted, mesh)) {
    fail(
        "{}: its faces show that its vertices are numbered otherwise than those of {}; export it with the "
        "vertex order kept",
        path.string(), name_of(mesh, "mesh"));
  }
  std::vector<double> values;
  values.reserve(painted.colors.size());
  for (const Color& color : painted.colors) {
    values.push_back(std::max(0.0F, color[channel == WeightChannel::kRigidity ? 0 : 1]));
  }
  return values;
}

std::vector<double> listed_values(const std::filesystem::path& path, WeightChannel channel) {
  const Table table(io::read_text(path), path.string(), Table::Columns::kUsuallyOne);
  const std::size_t width = Table::number_count(table.rows()[0]);
  // A second column is allowed where the first counts the vertices, or where a header says which is which.
  const auto named =
      channel == WeightChannel::kRigidity ? table.column({"rigidity"}) : table.column({"animation"});
  const bool by_name = named && width > 1 && table.header().size() >= width;
  const bool indexed =
      width > 1 && (!by_name || (table.column({"vertex", "index", "id"}) == 0 && named != 0));
  const std::size_t column = by_name ? *named : width - 1;

  std::vector<double> values(table.rows().size(), -1);
  for (std::size_t r = 0; r < values.size(); ++r) {
    const Table::Row& row = table.rows()[r];
    if (const std::size_t count = Table::number_count(row); !by_name && (count > width || count > 2)) {
      fail("{}: a weight is one value a line, but this line has {}", table.place(row), count);
    }
    const std::size_t vertex = indexed ? table.index(row, 0, "vertex") : r;
    if (vertex >= values.size() || values[vertex] >= 0) {
      fail("{}: with two columns, the first must name each vertex once, from 0 to {}", table.place(row),
           values.size() - 1);
    }
    values[vertex] = table.number(row, column, "weight");
    if (values[vertex] < 0 || values[vertex] > kMaxWeight) {
      fail("{}: the weight {} must lie between 0 and {:g}", table.place(row), values[vertex], kMaxWeight);
    }
  }
  return values;
}

}  // namespace

Weights read_weights(const std::filesystem::path& path, const Mesh& mesh, WeightChannel channel) {
  const io::Format* format = io::find_format(path);
  if (format != nullptr && format->read_mesh == nullptr) {
    fail(
        "{}: weights come as text, a value a line (numpy.savetxt writes that), or as a mesh's vertex colours",
        path.string());
  }
  std::vector<double> values =
      format != nullptr ? painted_colors(path, mesh, channel) : listed_values(path, channel);
  if (values.size() != mesh.vertex_count()) {
    fail("{}: there are {}, but {} has {}", path.string(), counted(values.size(), "weight"),
         name_of(mesh, "mesh"), counted_vertices(mesh.vertex_count()));
  }
  return values;
}

}  // namespace pliant
