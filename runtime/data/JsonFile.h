// JSON files as people save them, and values in them whose faults say where they are.
#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>

namespace loop::data {

using Json = nlohmann::json;

/// Reads any text that `LineReader` does. Refuses a repeated key, deep nesting and a huge file.
Json readJson(const std::filesystem::path &path);

/// How a regular file starts, without its byte-order mark and white space. Empty for anything else.
std::string openingOf(const std::filesystem::path &path);

// In these, `what` is the subject of an error: "tasks.json: task 3a: test pair 1".

const Json &memberOf(const Json &object, std::string_view key, std::string_view what);
const Json::array_t &asList(const Json &value, std::string_view what);
/// A whole number in [0, bound).
int asIndex(const Json &value, int bound, std::string_view what);

} // namespace loop::data
