#include <algorithm>
#include <array>
#include <cmath>

#include "files/columns.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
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

void check_count(const std::filesystem::path& path, std::size_t count, const Mesh& mesh) {
  if (count == mesh.vertex_count()) return;
  fail("{}: there are {}, but {} has {}", path.string(), counted(count, "weight"), name_of(mesh, "mesh"),
       counted_vertices(mesh.vertex_count()));
}

/// Whether the column holds each row's number once, in any order, counted from 0 or from 1.
bool numbers_vertices(const Table& table, std::size_t column) {
  const std::size_t count = table.row_count();
  if (column >= table.contents().size() || table.contents()[column].numbers != count) return false;
  std::vector<bool> seen(count + 1);
  bool each_once = true;
  table.for_each_row([&](const io::Row& row) {
    const double value = io::parse_number(row.cells[column]).value_or(-1);
    each_once = each_once && value >= 0 && value <= static_cast<double>(count) &&
                value == std::trunc(value) && !seen[static_cast<std::size_t>(value)];
    if (each_once) seen[static_cast<std::size_t>(value)] = true;
  });
  return each_once && !(seen.front() && seen.back());
}

/// A column with no known name that still says which vertex each row is for, as pandas' index does.
std::optional<std::size_t> unnamed_vertices(const Table& table, const io::Columns& columns,
                                            std::size_t weights) {
  std::optional<std::size_t> found;
  bool counted_rows = false;
  for (const std::size_t column : columns.spare) {
    counted_rows = counted_rows || table.contents()[column].counts_rows;
    if (table.contents()[column].counts_rows || !numbers_vertices(table, column)) continue;
    if (found) fail("{}: two columns may number the vertices; name one 'vertex' in the header", table.name());
    found = column;
  }
  if (!found && !counted_rows && !columns.spare.empty() && numbers_vertices(table, weights)) {
    fail(
        "{}: the column of weights seems to number the vertices; name the columns 'vertex' and 'weight' in "
        "the header",
        table.name());
  }
  return found;
}

std::vector<double> listed_values(const std::filesystem::path& path, const Mesh& mesh,
                                  WeightChannel channel) {
  const Table table(path, {.usually_one_column = true, .most_rows = kMaxVertices});
  const bool rigidity = channel == WeightChannel::kRigidity;
  const io::Columns columns = bind_columns(
      table, std::array{as(io::Field::Need::kIfNamed, io::kVertexField),
                        io::Field{rigidity ? "rigidity" : "animation", "weight weights value mask w"}});
  // With no header, a second column is allowed where the first names the vertices.
  const bool pairs = !columns.named && !columns.spare.empty() && columns.spare.back() > columns.first;
  const std::size_t weights = pairs ? columns.first + 1 : columns[1];
  const std::optional<std::size_t> vertices = pairs           ? columns.first
                                              : columns.of[0] ? columns.of[0]
                                                              : unnamed_vertices(table, columns, weights);

  // A file that is too long takes no more memory than its mesh.
  if (table.row_count() > mesh.vertex_count() + 1) check_count(path, table.row_count(), mesh);
  std::vector<double> values(table.row_count(), -1);
  std::size_t next = 0;
  table.for_each_row([&](const io::Row& row) {
    if (const std::size_t count = columns.value_count(row); !columns.named && count > 2) {
      fail(
          "{}: a weight is one value a line, but this line has {}; name the columns 'vertex' and 'weight' in "
          "a header "
          "if there are others",
          row.place(), count);
    }
    const std::size_t vertex = vertices ? row.index(*vertices, "vertex") : next++;
    if (vertex >= values.size() || values[vertex] >= 0) {
      fail("{}: the column of vertices must name each vertex once, from 0 to {}", row.place(),
           values.size() - 1);
    }
    values[vertex] = row.number(weights, "weight");
    if (values[vertex] < 0 || values[vertex] > kMaxWeight) {
      fail("{}: the weight {} must lie between 0 and {:g}", row.place(), values[vertex], kMaxWeight);
    }
  });
  return values;
}

}  // namespace

Weights read_weights(const std::filesystem::path& path, const Mesh& mesh, WeightChannel channel) {
  const io::Format* format = io::find_format(path);
  if (format != nullptr && format->is_cache) {
    fail(
        "{}: weights come as text, a value a line (numpy.savetxt writes that), or as a mesh's vertex colours",
        path.string());
  }
  std::vector<double> values =
      format != nullptr ? painted_colors(path, mesh, channel) : listed_values(path, mesh, channel);
  check_count(path, values.size(), mesh);
  return values;
}

}  // namespace pliant
