#include "runtime/data/JsonFile.h"

#include "runtime/data/TextRows.h"
#include "runtime/support/Error.h"

#include <cmath>
#include <set>

namespace loop::data {
namespace {

namespace fs = std::filesystem;
using runtime::fail;

constexpr size_t maxMebibytes = 256, maxBytes = maxMebibytes << 20, maxDepth = 32;

/// As UTF-8 with LF.
std::string readText(const fs::path &path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    fail("{}: is not a regular file", path.string());
  std::ifstream in = openText(path);
  if (fs::file_size(path) > maxBytes)
    fail("{}: is larger than the {} MiB that a JSON file may be", path.string(), maxMebibytes);
  LineReader lines(in, maxBytes);
  std::string text;
  try {
    while (lines.advance())
      text.append(lines.number() > 1 ? "\n" : "").append(lines.line());
  } catch (const BadLine &cause) {
    lines.blame(path.string(), cause);
  }
  return text;
}

/// Finds the line of a fault, including those that the parser would let by.
class Checker final : public Json::json_sax_t {
public:
  Checker(const fs::path &path, const std::string &text) : path(path), in(text) {}

  void run() { Json::sax_parse(in, this); }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t &) override { return true; }
  bool string(string_t &) override { return true; }
  bool binary(binary_t &) override { return true; }
  bool start_array(size_t) override { return enter(); }
  bool start_object(size_t) override { return enter(); }
  bool end_array() override { return leave(); }
  bool end_object() override { return leave(); }

  bool key(string_t &name) override {
    if (!keys.back().insert(name).second)
      refuse(fmt::format("the key '{:.80}' is there twice", name));
    return true;
  }

  bool parse_error(size_t, const std::string &, const Json::exception &error) override {
    // From "[json.exception...] parse error at ... - CAUSE; last read: ...", which may be long.
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash == cause.npos ? cause.find("] ") + 2 : dash + 3);
    refuse(fmt::format("this is not valid JSON: {:.120}", cause.substr(0, cause.find("; last"))));
  }

private:
  bool enter() {
    if (keys.size() == maxDepth)
      refuse(fmt::format("lists and objects are nested more than {} deep", maxDepth));
    keys.emplace_back();
    return true;
  }

  bool leave() {
    keys.pop_back();
    return true;
  }

  [[noreturn]] void refuse(const std::string &cause) {
    const size_t read = in.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    const std::string_view before = in.view().substr(0, read - 1);
    fail("{}:{}: {}", path.string(), std::ranges::count(before, '\n') + 1, cause);
  }

  const fs::path &path;
  std::istringstream in;
  std::vector<std::set<std::string>> keys; ///< Of each open list or object.
};

std::string describe(const Json &value) {
  if (value.is_structured())
    return value.is_array() ? "a list" : "an object";
  return fmt::format("{:.40}", value.dump());
}

} // namespace

Json readJson(const fs::path &path) {
  const std::string text = readText(path);
  Checker(path, text).run();
  return Json::parse(text);
}

std::string openingOf(const fs::path &path) {
  if (!fs::is_regular_file(path))
    return {};
  std::string bytes(4096, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  std::erase_if(bytes, [](unsigned char byte) { return byte <= ' ' || byte > '~'; });
  // A comment or a Markdown fence is not JSON, but `readJson` is the one to say so.
  if (bytes.starts_with('/') || bytes.starts_with("```"))
    bytes.erase(0, bytes.find_first_of("{["));
  return bytes;
}

const Json &memberOf(const Json &object, std::string_view key, std::string_view what) {
  if (!object.is_object())
    fail("{} must be an object with '{}', but is {}", what, key, describe(object));
  if (!object.contains(key))
    fail("{} has no '{}'", what, key);
  return object[key];
}

const Json::array_t &asList(const Json &value, std::string_view what) {
  if (!value.is_array())
    fail("{} must be a list, but is {}", what, describe(value));
  return value.get_ref<const Json::array_t &>();
}

int asIndex(const Json &value, int bound, std::string_view what) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < 0 || number >= bound || number != std::floor(number))
    fail("{} has {} in place of a whole number from 0 to {}", what, describe(value), bound - 1);
  return static_cast<int>(number);
}

} // namespace loop::data
