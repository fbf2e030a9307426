// Recognises the binary formats, by the code that reads them.

#include "Core/Messages.h"
#include "Formats/NpyHeader.h"
#include "Formats/Tar.h"
#include "Formats/TfRecord.h"
#include "Inspect/Findings.h"
#include "Parsers/Feature.h"
#include "Parsers/Scalars.h"
#include "pipec/Runtime/Codecs/Image.h"
#include "pipec/Runtime/Loader.h"

#include <set>

namespace pipec::runtime {
namespace {

/// As in "JPEG, 640 x 480", if the bytes start an image that can be decoded.
std::optional<std::string> describeImage(std::string_view bytes) {
  try {
    ImageSize size = readImageSize(bytes, {});
    const char *name = bytes[0] == 'R'   ? "WebP"
                       : bytes[0] == 'B' ? "BMP"
                       : bytes[1] == 'P' ? "PNG"
                                         : "JPEG";
    return fmt::format("{}, {} x {}", name, size.width, size.height);
  } catch (const ImageError &) {
    return std::nullopt;
  }
}

int64_t countValues(std::string_view list, ListKind kind) {
  int64_t count = 0;
  for (protozero::pbf_reader reader(list.data(), list.size()); reader.next(1);) {
    if (kind == ListKind::Bytes ||
        !reader.has_wire_type(protozero::pbf_wire_type::length_delimited)) {
      reader.skip();
      ++count;
    } else if (kind == ListKind::Floats) {
      count += std::ssize(reader.get_packed_float());
    } else {
      count += std::ssize(reader.get_packed_int64());
    }
  }
  return count;
}

struct FeatureSummary {
  ListKind kind = ListKind::None;
  int64_t count = 0;
  std::string_view lastBytes;
};

/// By key. Empty unless the record is an Example with features.
std::map<std::string_view, FeatureSummary> summarizeExample(std::string_view record) {
  std::map<std::string_view, FeatureSummary> features;
  auto addList = [](FeatureSummary &feature, uint32_t number, std::string_view list) {
    if (number > static_cast<uint32_t>(ListKind::Integers))
      return;
    auto kind = static_cast<ListKind>(number);
    feature.count = (kind == feature.kind ? feature.count : 0) + countValues(list, kind);
    feature.kind = kind;
    if (kind == ListKind::Bytes)
      forEachPart(list, [&](uint32_t, std::string_view value) { feature.lastBytes = value; });
  };
  auto addEntry = [&](uint32_t number, std::string_view entry) {
    if (number != 1)
      return;
    FeatureSummary &feature = features[keyOfEntry(entry)] = {};
    forEachPart(entry, [&](uint32_t part, std::string_view value) {
      if (part == 2)
        forEachPart(value, std::bind_front(addList, std::ref(feature)));
    });
  };
  try {
    forEachPart(record, [&](uint32_t part, std::string_view entries) {
      if (part == 1)
        forEachPart(entries, addEntry);
    });
  } catch (const protozero::exception &) {
    features.clear();
  }
  return features;
}

/// Returns false unless the record is an Example.
bool addExample(std::string_view record, FieldEvidence &examples) {
  std::map<std::string_view, FeatureSummary> features = summarizeExample(record);
  if (features.empty() && !record.empty() && record != std::string_view("\n\0", 2))
    return false;
  examples.addRecord();
  for (const auto &[key, feature] : features) {
    FieldEvidence &field = examples.member(key);
    field.addShape(std::array{feature.count});
    if (feature.kind != ListKind::None)
      field.addScalar(feature.kind == ListKind::Bytes    ? ScalarType::String
                      : feature.kind == ListKind::Floats ? ScalarType::F32
                                                         : ScalarType::I64);
    if (auto image = field.count == 1 ? describeImage(feature.lastBytes) : std::nullopt)
      field.remark = fmt::format("for decode_image; one is {}", *image);
  }
  return true;
}

} // namespace

std::optional<Findings> findTfRecord(FrameInput &input) {
  if (!startsLikeTfRecord(input.sample(kTarBlock)))
    return std::nullopt;
  Findings findings{.format = "TFRecord", .source = "tfrecord"};
  std::shared_ptr<const Format> format = makeTfRecordFormat(LoaderOptions().maxRecordBytes);
  std::unique_ptr<Framer> framer = format->open(input);
  FieldEvidence examples;
  int64_t others = 0;
  bool isAll = false;
  try {
    while (framer->number < kSampleRecords && input.offset() < kSampleBytes) {
      Record record{.pieces = {Piece()}};
      isAll = !framer->next(input, record);
      if (isAll)
        break;
      PipecString data{record.pieces[0].data, record.pieces[0].size};
      if (auto fault =
              record.fault.empty() ? format->unwrap(data, record.pieces[0].offset) : record.fault)
        throw Damage(*fault);
      others += !addExample({data.data, static_cast<size_t>(data.size)}, examples);
      input.takeOwners();
    }
  } catch (const Damage &damage) {
    findings.notes.emplace_back(damage.what());
    findings.operators = ".ignore_errors()";
  }
  findings.sample = describeSample(examples.count + others, "record", isAll);
  for (FieldEvidence &field : examples.members)
    field.takeSinglesForScalars();
  findings.schema = others == 0 ? spellSchema(examples) : "";
  if (!findings.schema.empty()) {
    findings.format = "TFRecord of tf.Example";
    findings.operators += ".map(record => parse_example(record, SCHEMA))";
  }
  return findings;
}

std::optional<Findings> findTar(FrameInput &input) {
  if (!startsLikeTar(input.sample(kTarBlock)))
    return std::nullopt;
  Findings findings{.format = "tar", .source = "webdataset"};
  // The samples that have each field. Those of images are alternatives.
  FieldEvidence samples;
  std::set<std::string> imageFields;
  std::string key;
  bool isAll = false;
  try {
    while (true) {
      std::optional<TarMember> member = peekTarMember(input);
      isAll = !member || member->kind == TarMember::Kind::End;
      if (isAll)
        break;
      input.skip(member->headerBytes);
      auto name =
          member->kind == TarMember::Kind::File ? splitSampleName(member->name) : std::nullopt;
      if (name && (samples.count == 0 || name->key != key)) {
        if (samples.count == kSampleRecords || (samples.count > 1 && input.offset() > kSampleBytes))
          break;
        samples.addRecord();
        key = name->key;
      }
      if (name && ++samples.member(name->field).count == 1 &&
          describeImage(input.sample(std::min(member->size, kSampleBytes))))
        imageFields.emplace(name->field);
      input.skip(member->extent());
    }
  } catch (const Damage &damage) {
    findings.notes.emplace_back(damage.what());
    findings.operators = ".ignore_errors()";
  }
  if (samples.count == 0)
    throw Unreadable("is a tar file with no samples: none of its members has a name such as "
                     "'0001.jpg'");

  std::string fields, alternatives;
  std::vector<std::string> partial;
  int64_t withImage = 0;
  auto addField = [&](std::string_view field) {
    fields += (fields.empty() ? "" : ", ") + spellString(field);
  };
  for (const FieldEvidence &field : samples.members) {
    if (field.count < samples.count && imageFields.contains(field.name)) {
      alternatives += (alternatives.empty() ? "" : ";") + field.name;
      withImage += field.count;
    } else if (field.count >= samples.count && field.name != "key" && !field.name.empty()) {
      addField(field.name);
    } else {
      partial.push_back(escapeData(field.name));
    }
  }
  if (withImage >= samples.count)
    addField(alternatives);
  else if (!alternatives.empty())
    partial.push_back(escapeData(alternatives));
  if (!partial.empty())
    findings.notes.push_back(fmt::format(
        "left out, since not every run of members with one key has it: {}", quotedList(partial)));
  findings.sample = describeSample(samples.count, "sample", isAll);
  findings.arguments = fmt::format(", [{}]", fields);
  return findings;
}

std::optional<Findings> findNpy(FrameInput &input) {
  if (!startsLikeNpy(input.sample(kTarBlock)))
    return std::nullopt;
  NpyHeader header = readNpyHeader(input);
  return Findings{.format = "npy",
                  .sample = "the header",
                  .notes = {fmt::format("the array has the shape {}", spellShape(header.shape))},
                  .source = "npy",
                  .arguments = ", " + header.sliceType().spelling()};
}

std::optional<Findings> findImage(FrameInput &input) {
  std::optional<std::string> image = describeImage(input.sample(kSampleBytes));
  if (!image)
    return std::nullopt;
  return Findings{.format = fmt::format("image ({})", *image),
                  .sample = "the header",
                  .source = "files",
                  .operators = ".map(file => decode_image(file.data))"};
}

} // namespace pipec::runtime
