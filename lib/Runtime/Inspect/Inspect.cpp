// Finds the files that a path stands for, and asks each format about the first.

#include "pipec/Runtime/Inspect.h"

#include "Core/Context.h"
#include "Core/Messages.h"
#include "Core/Secrets.h"
#include "Formats/ByteSource.h"
#include "Formats/Tar.h"
#include "Formats/TfRecord.h"
#include "Inspect/Findings.h"
#include "Parsers/Scalars.h"
#include "Sources/ImageListing.h"
#include "Sources/Paths.h"
#include "Tables/CsvLayout.h"
#include "pipec/Runtime/Loader.h"
#include "pipec/Support/Numerals.h"
#include "pipec/Support/Printable.h"

#include <filesystem>

namespace pipec::runtime {
namespace {

/// What a file holds, and how it is compressed.
struct Content {
  Findings findings;
  Compression compression = Compression::None;
};

/// Text has hardly any control characters.
bool isText(std::string_view bytes) {
  bytes = bytes.substr(0, 1 << 16);
  auto isControl = [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1A); };
  return 100 * std::ranges::count_if(bytes, isControl) <= std::ssize(bytes);
}

std::string describeUnknown(std::string_view head) {
  constexpr std::pair<std::string_view, std::string_view> kKnown[] = {{"PAR1", "Parquet"},
                                                                      {"ARROW1", "Arrow"},
                                                                      {"Obj\1", "Avro"},
                                                                      {"\x89HDF", "HDF5"},
                                                                      {"SQLite format", "SQLite"}};
  for (auto [magic, name] : kKnown)
    if (head.starts_with(magic))
      return fmt::format("is {}, which pipec does not read; an `extern source` can", name);
  return fmt::format("is in no format that pipec knows, and starts with {}; `files` and "
                     "`fixed_records` read any bytes",
                     quoteData(head.substr(0, 16)));
}

Findings findText(FrameInput &input) {
  int64_t size = kSampleBytes;
  while (size < LoaderOptions().maxLineBytes && std::ssize(input.sample(size)) == size &&
         std::ranges::count(input.sample(size), '\n') < 2)
    size *= 2;
  Sample sample{input.sample(size)};
  if (sample.bytes.empty() && input.peek(1).empty())
    throw Unreadable("is empty");
  if (!isText(sample.bytes))
    throw Unreadable(describeUnknown(sample.bytes));
  std::vector<std::string> damages;
  try {
    sample.isAll = std::ssize(sample.bytes) < size && std::ssize(input.peek(size)) < size;
  } catch (const Damage &damage) {
    sample.isAll = false;
    damages.emplace_back(damage.what());
  }
  sample.bytes = input.sample(size);

  std::optional<Findings> findings = findJsonLines(sample);
  if (!findings)
    findings = findCsv(sample);
  if (!findings) {
    CsvHead text{sample.bytes, sample.isAll};
    while (text.takeLine()) {
    }
    findings = {.format = "text",
                .sample = describeSample(text.line - 1, "line", sample.isAll),
                .source = "text_lines"};
  }
  findings->notes.insert(findings->notes.end(), damages.begin(), damages.end());
  return *findings;
}

Content examine(const std::string &path) {
  auto pool = std::make_shared<BufferPool>(INT64_MAX / 4);
  std::atomic<int64_t> bytesRead = 0;
  // Only a TFRecord file may be zlib, whose first bytes could start a text.
  const std::pair<Encoding, std::vector<decltype(&findTar)>> attempts[] = {
      {{.allowsZlib = true, .startsPlainly = startsLikeTfRecord}, {findTfRecord}},
      {{.startsPlainly = startsLikeTar}, {findTar, findNpy, findImage}}};
  File file(path);
  try {
    for (const auto &[encoding, finders] : attempts) {
      FrameInput input(path, encoding, *pool, bytesRead);
      for (auto find : finders)
        if (std::optional<Findings> findings = find(input))
          return {*findings, detectCompression(file, encoding)};
    }
    FrameInput input(path, {.isText = true}, *pool, bytesRead);
    return {findText(input), detectCompression(file, {})};
  } catch (const Unreadable &reason) {
    throw dataError("'{}' {}", file.path(), reason.what());
  } catch (const Damage &damage) {
    throw dataError("'{}': {}", file.path(), damage.what());
  }
}

std::string escapeGlob(std::string_view text) {
  std::string escaped;
  for (char c : text)
    escaped += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
  return escaped;
}

/// A glob for the files that make up most of a folder: those that have the same ending, or all if
/// they are images.
std::string findBulk(const std::string &folder, std::vector<std::string> &notes) {
  std::map<std::string, std::pair<int64_t, int64_t>> bytesAndFiles;
  int64_t files = 0, images = 0;
  std::error_code error;
  for (const auto &entry : std::filesystem::directory_iterator(folder, error)) {
    std::string name = entry.path().filename();
    if (name.starts_with('.') || !entry.is_regular_file(error))
      continue;
    // Shards are named as in "train.tfrecord-00003-of-00128", or have no dot.
    size_t shard = name.rfind("-of-"), dot = name.rfind('.');
    std::string ending = shard != std::string::npos ? name.substr(shard)
                         : dot != std::string::npos ? name.substr(dot)
                                                    : "";
    std::string glob = ending.empty()
                           ? escapeGlob(name.substr(0, name.find_first_of("0123456789"))) + "*"
                           : "*" + escapeGlob(ending);
    bytesAndFiles[glob].first += static_cast<int64_t>(entry.file_size(error));
    ++bytesAndFiles[glob].second;
    ++files;
    images += isImageName(name);
  }
  if (files == 0)
    throw dataError("the folder '{}' has no files, and no subfolders with images; name a subfolder "
                    "or a glob",
                    folder);
  std::string start = escapeGlob(folder) + (folder.ends_with('/') ? "" : "/");
  if (images == files && bytesAndFiles.size() > 1)
    return start + "*";
  auto bulk = bytesAndFiles.extract(
      std::ranges::max_element(bytesAndFiles, {}, [](const auto &item) { return item.second; }));
  std::vector<std::string> others;
  others.reserve(bytesAndFiles.size());
  for (const auto &[glob, sizes] : bytesAndFiles)
    others.push_back(glob);
  if (!others.empty())
    notes.push_back(fmt::format("left out: {} named {}",
                                withNoun(files - bulk.mapped().second, "file"),
                                quotedList(others)));
  return start + bulk.key();
}

std::string spellProgram(const Findings &findings, std::string_view path) {
  return fmt::format("{}{}pipeline main() {{\n  {}({}{}){}{}\n}}\n", findings.schema,
                     findings.schema.empty() ? "" : "\n", findings.source,
                     spellString(publicName(path)), findings.arguments,
                     findings.operators.empty() ? "" : "\n    ", findings.operators);
}

std::optional<Inspection> inspectImageFolder(const std::string &root) {
  PipelinePlan plan;
  Context context(plan, {.threads = 1, .rank = 0, .world = 1});
  ImageListing listing;
  try {
    listing = listImages(context, root, std::nullopt);
  } catch (const Error &) {
    return std::nullopt;
  }
  std::vector<std::string> classes(listing.classes.size());
  std::ranges::transform(listing.classes, classes.begin(), escapeData);
  Inspection found{.format = "image folder",
                   .files = std::ssize(listing.images),
                   .sample = "the names of all files",
                   .notes = {classes.size() == 1
                                 ? "the label 0 is " + quotedList(classes)
                                 : fmt::format("the labels 0 to {} are {}", classes.size() - 1,
                                               quotedList(classes))}};
  std::ranges::move(listing.warnings, std::back_inserter(found.notes));
  found.program =
      spellProgram({.source = "image_folder",
                    .operators = ".map(s => {image: decode_image(s.data), label: s.label})"},
                   root);
  return found;
}

Inspection inspectFiles(const std::string &pattern, std::vector<std::string> notes) {
  std::vector<std::string> paths = expandPaths({pattern});
  // A writer may leave empty shards.
  auto first = std::ranges::find_if(paths, [](const std::string &path) {
    char byte = 0;
    return File(path).read(0, &byte, 1) == 1;
  });
  const std::string &path = first == paths.end() ? paths.front() : *first;
  auto [findings, compression] = examine(path);
  notes.insert(notes.end(), findings.notes.begin(), findings.notes.end());
  std::string name = spellString(File(path).path());
  return {.format = findings.format,
          .compression = compression == Compression::Gzip   ? "gzip"
                         : compression == Compression::Zlib ? "zlib"
                         : compression == Compression::Zstd ? "zstd"
                                                            : "",
          .files = std::ssize(paths),
          .sample = fmt::format("{} of {}", findings.sample, name),
          .notes = std::move(notes),
          .program = spellProgram(findings, pattern)};
}

Inspection inspectPath(const std::string &path) {
  std::error_code error;
  // A web server has no folders to list.
  bool isRemoteFolder = isRemotePath(path) && path.ends_with('/') && !path.starts_with("http");
  if (!isRemoteFolder && !std::filesystem::is_directory(path, error))
    return inspectFiles(path, {});
  if (std::optional<Inspection> images = inspectImageFolder(path))
    return *images;
  if (isRemoteFolder)
    return inspectFiles(path + "*", {});
  std::vector<std::string> notes;
  std::string pattern = findBulk(path, notes);
  return inspectFiles(pattern, std::move(notes));
}

} // namespace
} // namespace pipec::runtime

pipec::Inspection pipec::inspect(const std::string &path) {
  Inspection found = runtime::inspectPath(path);
  found.sample = printable(found.sample);
  for (std::string &note : found.notes)
    note = printable(note);
  found.program = printableLines(found.program);
  return found;
}
