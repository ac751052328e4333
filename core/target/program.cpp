#include "target/program.h"

#include <absl/cleanup/cleanup.h>

#include "support/error.h"

namespace padlens {
namespace {

std::filesystem::file_time_type modified_time(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

void set_bias(Module& module) {
  module.bias.reset();
  if (!module.info) return;
  const ModuleImage& image = module.image;
  const LoadLayout& layout = module.file().layout();
  if (image.bias) {
    module.bias = image.bias;
  } else if (image.load_address) {
    module.bias = *image.load_address - layout.extent.begin;
  } else if (image.text_address && layout.text_address) {
    module.bias = *image.text_address - *layout.text_address;
  }
}

}  // namespace

std::optional<uint64_t> Module::file_address(std::optional<uint64_t> address) const {
  if (!address || !bias || !file().layout().extent.contains(*address - *bias)) return std::nullopt;
  return *address - *bias;
}

void Module::need_types() const {
  if (!has_types())
    fail("{}", !info ? problem : mismatch.empty() ? types().why_no_types() : mismatch);
}

bool Program::update(const std::vector<ModuleImage>& images) {
  const bool wants_more = std::ranges::any_of(by_path_, [](const auto& entry) {
    return entry.second.info && entry.second.types().has_incomplete_types();
  });
  modules_.clear();
  if (overwritten_file()) return false;
  for (const ModuleImage& image : images) {
    const auto [entry, is_new] = by_path_.try_emplace(image.path);
    Module& module = entry->second;
    const bool changed =
        module.opened && (module.modified != modified_time(image.path) ||
                          (!module.is_dependency && module.image.build_id != image.build_id));
    if (changed || (is_new && wants_more)) return false;
    module.image = image;
    module.is_dependency = false;
    module.mismatch.clear();
    set_bias(module);
    modules_.push_back(&module);
  }
  return true;
}

void Program::step(std::string_view what, uint64_t done, uint64_t total) {
  if (progress_ != nullptr) progress_->step(what, done, total);
}

void Program::announce(std::string_view text) {
  if (progress_ != nullptr) progress_->announce(text);
}

std::optional<std::string> Program::overwritten_file() const {
  for (const auto& [path, module] : by_path_) {
    if (!module.info) continue;
    for (const FileVersion& file : module.file().files_read()) {
      if (file.was_overwritten()) return file.path();
    }
  }
  return std::nullopt;
}

Module& Program::opened(Module& module) {
  if (std::exchange(module.opened, true)) return module;
  module.modified = modified_time(module.image.path);
  try {
    const auto complete_elsewhere = [this](const std::string& name, DebugInfo& asker) {
      return complete(name, asker);
    };
    auto info = open_debug_info(
        module.image.path,
        {.progress = this,
         .many_lookups = settings_.many_lookups,
         .may_download = [this] { return settings_.may_download && !is_in_a_hurry_(); },
         .sysroot = settings_.sysroot,
         .complete_elsewhere = complete_elsewhere});
    // LLDB makes up a short identity for a file with no build id.
    const std::string id = info->file().build_id();
    if (!id.empty() && module.image.build_id.size() == id.size() && module.image.build_id != id) {
      fail("{} was rebuilt after the debugger loaded it.", module.image.path);
    }
    module.info = std::move(info);
    set_bias(module);
  } catch (const Error& error) {
    module.problem = error.what();
  }
  return module;
}

Module* Program::module_at(uint64_t address) {
  // Only the modules whose code lies next below and next above can hold it. The second below can
  // too, as the kernel may put the vDSO between the loader's code and its data.
  Module* below = nullptr;
  Module* second_below = nullptr;
  Module* above = nullptr;
  for (Module* module : modules_) {
    if (!module->image.anchor()) {
      if (module->image.bias && opened(*module).file_address(address)) return module;
      continue;
    }
    const auto lies_above = [&](const Module* other) {
      return other == nullptr || module->image.anchor() > other->image.anchor();
    };
    if (module->image.anchor() > address) {
      if (above == nullptr || !lies_above(above)) above = module;
    } else if (lies_above(below)) {
      second_below = std::exchange(below, module);
    } else if (lies_above(second_below)) {
      second_below = module;
    }
  }
  if (second_below != nullptr && !is_language_runtime(second_below->image.name()))
    second_below = nullptr;
  for (Module* module : {below, above, second_below}) {
    if (module != nullptr && opened(*module).file_address(address)) return module;
  }
  return nullptr;
}

const Architecture* Program::architecture() {
  if (modules_.empty() || !module(0).info) return nullptr;
  const ObjectFile& file = module(0).file();
  return architecture_of(file.layout().machine, file.target().pointer_size);
}

bool Program::search(std::optional<uint64_t> pc, const std::function<bool(Module&)>& visit,
                     Modules which) {
  Module* in_scope = pc ? module_at(*pc) : nullptr;
  if (in_scope != nullptr && in_scope->has_types() && visit(*in_scope)) return true;
  return std::ranges::any_of(modules_, [&](Module* module) {
    if (which == Modules::kOwn && module != modules_.front() && module->is_system()) return false;
    return module != in_scope && opened(*module).has_types() && visit(*module);
  });
}

std::vector<FoundType> Program::find_types(const NameQuery& query, std::optional<uint64_t> pc) {
  std::vector<FoundType> found;
  const auto look_up = [&](const NameQuery& name) {
    return search(pc, [&](Module& module) {
      found = module.types().find_types(name, module.file_address(pc));
      return !found.empty();
    });
  };
  if (look_up(query) || query.is_glob()) return found;
  // Debug info names a template's arguments by what their typedefs stand for.
  const std::string plain = with_arguments_replaced(query.text(), [&](const std::string& argument) {
    const bool is_known = look_up(NameQuery(argument)) || (argument.starts_with("std::") &&
                                                           look_up(NameQuery(leaf_name(argument))));
    const bool is_typedef = is_known && found.size() == 1 && found[0].type->is_typedef &&
                            !found[0].type->bare().is_anonymous;
    return is_typedef ? found[0].type->bare().name : argument;
  });
  found.clear();
  if (plain != query.text()) look_up(NameQuery(plain));
  return found;
}

const CommonPrefixes& Program::common_prefixes() {
  const auto add_unions = [&](Module& module) {
    if (!searched_for_unions_.insert(&module).second) return false;
    for (const Type* type : module.types().unions()) common_prefixes_.add_union(*type);
    return false;
  };
  search(std::nullopt, add_unions, Modules::kOwn);
  return common_prefixes_;
}

std::vector<Module*> Program::dependencies() {
  std::vector<Module*> needed;
  for (Module* module : modules_) {
    if (!module->info || module->image.anchor()) continue;
    for (const std::string& path : module->file().needed_libraries()) {
      const auto [entry, is_new] =
          by_path_.try_emplace(path, Module{.image = {path}, .is_dependency = true});
      needed.push_back(&entry->second);
    }
  }
  return needed;
}

const Type* Program::complete(const std::string& name, DebugInfo& asker) {
  if (!being_completed_.insert(name).second) return nullptr;
  const absl::Cleanup done = [&] { being_completed_.erase(name); };
  std::vector<Module*> others = modules_;
  for (Module* needed : dependencies()) others.push_back(needed);
  for (Module* module : others) {
    // libc has no C++ classes, and inflating its debug info takes longer than all else.
    const bool is_libc =
        std::filesystem::path(module->image.path).filename().string().starts_with("libc.so");
    if (is_libc && name.find("::") != std::string::npos) continue;
    if (opened(*module).info.get() == &asker || !module->has_types()) continue;
    if (&module->file().target() != &asker.file().target()) continue;
    if (const Type* found = module->types().definition_of(name); found != nullptr && found->record)
      return found;
  }
  return nullptr;
}

std::vector<std::string> Program::paths() const {
  std::vector<std::string> paths;
  paths.reserve(modules_.size());
  for (const Module* module : modules_) paths.push_back(module->image.path);
  return paths;
}

std::vector<const Module*> Program::mismatched() const {
  std::vector<const Module*> found;
  std::ranges::copy_if(modules_, std::back_inserter(found),
                       [](const Module* module) { return !module->mismatch.empty(); });
  return found;
}

std::vector<std::string> Program::warnings() const {
  std::vector<std::string> all;
  for (const Module* module : modules_) {
    if (!module->info) continue;
    if (!module->mismatch.empty() && !module->is_system()) all.push_back(module->mismatch);
    for (std::string& warning : module->types().warnings()) all.push_back(std::move(warning));
  }
  return all;
}

}  // namespace padlens
