#include "support/unified_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "support/text.h"

namespace padlens {
namespace {

constexpr size_t kContextLines = 3;

// Each with its line end.
std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

// The lines from `first` up to `last` become `text`.
struct LineChange {
  size_t first = 0;
  size_t last = 0;
  std::string text;
};

std::vector<LineChange> in_whole_lines(std::string_view source, std::span<const TextEdit> edits) {
  // It is asked for ever later places.
  auto line_at = [&, counted = size_t{0}, lines = size_t{0}](size_t offset) mutable {
    lines += std::ranges::count(source.substr(counted, offset - counted), '\n');
    counted = offset;
    return lines;
  };
  const auto is_line_start = [&](size_t offset) {
    return offset == 0 || source[offset - 1] == '\n';
  };
  std::vector<LineChange> changes;
  for (size_t next = 0; next < edits.size();) {
    size_t at = edits[next].begin;
    while (!is_line_start(at)) --at;
    LineChange& change = changes.emplace_back(line_at(at));
    for (size_t end = edits[next].begin; next < edits.size() && edits[next].begin <= end;) {
      change.text.append(source.substr(at, edits[next].begin - at)).append(edits[next].text);
      end = at = edits[next++].end;
      if (!is_line_start(at) || !(change.text.empty() || change.text.ends_with('\n')))
        end = std::min(source.find('\n', at), source.size() - 1) + 1;
      if (next == edits.size() || edits[next].begin > end) {
        change.text.append(source.substr(at, end - at));
        change.last = line_at(end) + (is_line_start(end) ? 0 : 1);
      }
    }
  }
  return changes;
}

size_t add_lines(std::string& out, char mark, std::span<const std::string_view> lines) {
  for (const std::string_view line : lines)
    out.append(1, mark).append(line).append(
        line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return lines.size();
}

}  // namespace

std::string unified_diff(const std::string& path, std::string_view source,
                         std::span<const TextEdit> edits) {
  const std::vector<std::string_view> lines = lines_with_ends(source);
  const auto old_lines = [&](size_t first, size_t last) {
    return std::span(lines).subspan(first, last - first);
  };
  const std::vector<LineChange> changes = in_whole_lines(source, edits);
  // A tab ends a name that has spaces.
  std::string out = changes.empty() ? ""
                                    : fmt::format("--- a/{0}{1}\n+++ b/{0}{1}\n", path,
                                                  path.contains(' ') ? "\t" : "");
  size_t growth = 0;  // It wraps around while the file is shorter.
  for (size_t next = 0; next < changes.size();) {
    const size_t first = changes[next].first - std::min(changes[next].first, kContextLines);
    std::string hunk;
    size_t at = first;
    size_t new_count = 0;
    do {
      new_count += add_lines(hunk, ' ', old_lines(at, changes[next].first));
      add_lines(hunk, '-', old_lines(changes[next].first, changes[next].last));
      new_count += add_lines(hunk, '+', lines_with_ends(changes[next].text));
      at = changes[next++].last;
    } while (next < changes.size() && changes[next].first <= at + (2 * kContextLines));
    const size_t last = std::min(at + kContextLines, lines.size());
    new_count += add_lines(hunk, ' ', old_lines(at, last));
    out += fmt::format("@@ -{},{} +{},{} @@\n{}", first + 1, last - first, first + growth + 1,
                       new_count, hunk);
    growth += new_count - (last - first);
  }
  return out;
}

}  // namespace padlens
