#include "verbs/reorder/patch.h"

#include "support/error.h"
#include "support/files.h"
#include "target/system_code.h"
#include "verbs/reorder/arrangement.h"

namespace padlens {
namespace {

std::filesystem::file_time_type written_at(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

// A piece that takes its lines with it goes in at the start of a line, and any other behind a
// space.
std::string text_for_insertion(std::string_view source, const BodyPiece& piece, size_t at) {
  const std::string_view text = source.substr(piece.begin, piece.end - piece.begin);
  const std::string_view line_end = source.contains("\r\n") ? "\r\n" : "\n";
  if (source[at - 1] == '\n')
    return piece.has_own_lines ? std::string(text) : fmt::format("    {}{}", text, line_end);
  return fmt::format(" {}{}", trimmed(text), text.contains("//") ? line_end : "");
}

std::vector<TextEdit> edits_for(std::string_view source, const RecordBody& body,
                                const Arrangement& arrangement) {
  std::vector<TextEdit> edits;
  const BodyPiece* anchor = &body.opening;
  for (const size_t index : arrangement.pieces) {
    const BodyPiece& piece = body.pieces[index];
    if (!arrangement.moved[index]) {
      anchor = &piece;
      continue;
    }
    // Behind a comment that runs to the end of the line, it would be part of that comment.
    size_t at = anchor->end;
    if (const size_t next_line = source.find('\n', at - 1) + 1;
        next_line > at && trimmed(source.substr(at, next_line - at)).empty())
      at = next_line;
    edits.push_back({at, at, text_for_insertion(source, piece, at)});
    const bool takes_space = !piece.has_own_lines && source[piece.begin - 1] == ' ' &&
                             !trimmed(source.substr(piece.begin - 2, 1)).empty();
    size_t begin = piece.begin - (takes_space ? 1 : 0);
    // A paragraph of its own takes one of the blank lines around it along.
    const size_t above = piece.has_own_lines ? source.rfind('\n', begin - 2) + 1 : begin;
    const std::string_view below =
        trimmed(source.substr(piece.end, source.find('\n', piece.end) - piece.end));
    if (above < begin && trimmed(source.substr(above, begin - above)).empty() &&
        (below.empty() || below.starts_with('}'))) {
      begin = above;
      if (source[at - 1] == '\n')
        edits.back().text.insert(0, source.substr(above, piece.begin - above));
    }
    edits.push_back({begin, piece.end, ""});
  }
  return edits;
}

}  // namespace

Patch::Patch(const std::string& program_path) : built_(written_at(program_path)) {}

Patch::File& Patch::file_at(const std::string& path) {
  if (const auto known = files_.find(path); known != files_.end()) return known->second;
  std::string source = read_file(path);
  File& file = files_[path];
  file.source = std::move(source);
  file.tokens = tokens_of(file.source);
  return file;
}

Reordering Patch::add(const Reordering& wanted, const Type& compiled) {
  const Type& type = compiled.bare();
  if (!type.record->is_c_family())
    fail("rustc records no lines for types. Move the members by hand.");
  if (type.name.contains('<'))
    fail("it is part of a template, whose other instances may need other orders.");
  const SourceLine place = type.declared_at ? type.declared_at() : SourceLine();
  const std::vector<SourceLine> fields =
      type.record->details ? type.record->details->field_places() : std::vector<SourceLine>();
  if (place.line == 0 ||
      std::ssize(fields) != std::ranges::count_if(type.record->members, &Member::is_field))
    fail("this source of types has no lines for its members.");
  if (is_system_path(place.file)) fail("it is declared in {}, which is the system's.", place.file);
  if (std::ranges::any_of(fields,
                          [&](const SourceLine& field) { return field.file != place.file; }))
    fail("some of its members are declared in another file than {}.", place.file);
  const std::string path = path_from_here(place.file);
  if (path.starts_with('/') || path.starts_with("../") || !is_text(path) || path.contains('\n'))
    fail("{} is not under the current folder, from which the patch is to be applied.", path);

  File& file = file_at(path);
  const RecordBody body = body_of(file.source, file.tokens, type, place.line, fields.front().line);
  const std::vector<Declaration> declarations =
      match_declarations(body, type, fields, written_at(path) >= built_);
  const Arrangement arrangement = arrange(body, declarations, wanted);
  std::vector<TextEdit> edits = file.edits;
  edits.append_range(edits_for(file.source, body, arrangement));
  std::ranges::stable_sort(edits, {},
                           [](const TextEdit& edit) { return std::pair(edit.begin, edit.end); });
  if (std::ranges::adjacent_find(edits, [](const TextEdit& a, const TextEdit& b) {
        return a.end > b.begin;
      }) != edits.end())
    fail("the patch already moves the same lines for another record.");
  file.edits = std::move(edits);

  Reordering made = in_order(wanted.type, arrangement.members);
  made.lower_bound = wanted.lower_bound;
  made.is_proven_smallest = wanted.is_proven_smallest;
  made.cautions = wanted.cautions;
  return made;
}

std::string Patch::diff() const {
  std::string text;
  for (const auto& [path, file] : files_) text += unified_diff(path, file.source, file.edits);
  return text;
}

}  // namespace padlens
