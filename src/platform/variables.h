#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace foveal {

/// The value of the first of these environment variables that is set and not empty.
std::string variable(std::initializer_list<const char*> names);

/// Replaces a leading `~` with HOME, if that is set.
std::string expand_home(const std::string& path);

/// `XDG_CACHE_HOME`, or its default. Empty if there is no HOME either.
std::filesystem::path user_caches();

}  // namespace foveal
