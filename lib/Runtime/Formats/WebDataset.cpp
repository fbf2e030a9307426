// The source `webdataset`.

#include "Formats/WebDataset.h"

#include "Core/Ascii.h"
#include "Core/Messages.h"
#include "Formats/Reader.h"
#include "Formats/Tar.h"

#include <nlohmann/json.hpp>

#include <utility>

namespace pipec::runtime {
namespace {

using Kind = TarMember::Kind;

constexpr size_t kNone = SIZE_MAX;
/// So that a key with very many members takes linear time.
constexpr size_t kMostListedFields = 64;

struct Field {
  std::string spelling;
  /// In lower case, the best first.
  std::vector<std::string> names;
  /// None if it is not read.
  size_t piece = kNone;
};

class SampleFramer final : public Framer {
public:
  SampleFramer(const std::vector<Field> &fields, int64_t maxBytes)
      : fields(fields), maxBytes(maxBytes) {}

  bool next(FrameInput &input, Record &record) override {
    found.clear();
    choices.assign(fields.size(), kNone);
    for (bool hasEndMarker = false;;) {
      std::optional<TarMember> member = peekMember(input);
      if (!member && found.empty() && !hasEndMarker)
        throw Damage(fmt::format("the file is cut short at {}: it lacks the end of a tar archive",
                                 input.spellOffset(input.offset())));
      if (!member || (member->kind == Kind::End && !found.empty()))
        break;
      // Another archive may follow the end of one.
      hasEndMarker = member->kind == Kind::End;
      if (hasEndMarker) {
        passTarEnd(input);
        continue;
      }
      auto name = member->kind == Kind::Other ? std::nullopt : splitSampleName(member->name);
      if (name && !found.empty() && name->key != key)
        break;
      passMember(input, *member, name, record);
    }
    if (found.empty())
      return false;
    if (record.fault.empty() && !isComplete())
      record.fault = describeLack();
    record.name = key;
    record.number = number++;
    return true;
  }

  /// Goes to the next block that is a header.
  bool recover(FrameInput &input) override {
    if (int64_t bytes = std::exchange(unreadBytes, 0); bytes > 0)
      return input.skip(bytes) == bytes && passKey(input);
    do {
      if (input.skip(kTarBlock) < kTarBlock)
        return false;
    } while (!startsLikeTar(input.peek(kTarBlock)));
    return true;
  }

private:
  bool isComplete() const { return std::ranges::count(choices, kNone) == 0; }

  /// Passes over the rest of a sample that has failed.
  bool passKey(FrameInput &input) const {
    for (auto member = peekTarMember(input); member && member->kind != Kind::End;
         member = peekTarMember(input)) {
      if (auto name = splitSampleName(member->name); name && name->key != key)
        break;
      input.skip(member->headerBytes + member->extent());
    }
    return true;
  }

  /// Damage behind a sample that has all its fields is left to the next.
  std::optional<TarMember> peekMember(FrameInput &input) const {
    try {
      return peekTarMember(input);
    } catch (const Damage &) {
      if (found.empty() || !isComplete())
        throw;
      return std::nullopt;
    }
  }

  void passMember(FrameInput &input, const TarMember &member, std::optional<SampleName> name,
                  Record &record) {
    int64_t start = input.offset();
    int64_t end = start + member.headerBytes + member.extent();
    input.skip(member.headerBytes);
    if (name) {
      key = name->key;
      addField(input, member, lowerCase(asFieldName(name->field)), record);
    }
    if (!record.fault.empty() && member.size - maxBytes > kMostExcessBytes) {
      unreadBytes = end - input.offset();
      throw Damage(record.fault);
    }
    input.skip(end - input.offset());
    if (input.offset() < end)
      throw Damage(fmt::format("the file is cut short: the member '{}' at {} lacks {} bytes",
                               member.name, input.spellOffset(start), end - input.offset()));
  }

  void addField(FrameInput &input, const TarMember &member, std::string name, Record &record) {
    std::optional<Piece> piece;
    for (size_t index = 0; index < fields.size() && record.fault.empty(); ++index) {
      const Field &field = fields[index];
      size_t choice = std::ranges::find(field.names, name) - field.names.begin();
      if (choice == field.names.size() || choice > choices[index])
        continue;
      record.fault = findFault(member, choice == choices[index]);
      choices[index] = choice;
      if (field.piece == kNone || !record.fault.empty())
        continue;
      if (!piece)
        piece = input.take(member.size);
      record.pieces[field.piece] = *piece;
    }
    if (found.size() < kMostListedFields)
      found.push_back(std::move(name));
  }

  std::string findFault(const TarMember &member, bool isRepeated) const {
    if (isRepeated)
      return fmt::format("the member '{}' occurs twice", member.name);
    if (member.kind == Kind::Link)
      return fmt::format("the member '{}' is a link; make the archive with tar --dereference "
                         "--hard-dereference",
                         member.name);
    if (member.kind == Kind::Sparse)
      return fmt::format("the member '{}' is sparse; make the archive without tar --sparse",
                         member.name);
    if (member.size > maxBytes)
      return fmt::format("the member '{}' has {} bytes, but the limit is {}; see --max-record",
                         member.name, member.size, spellBytes(maxBytes));
    return {};
  }

  std::string describeLack() const {
    std::vector<std::string> lacking;
    for (size_t index = 0; index < fields.size(); ++index)
      if (choices[index] == kNone)
        lacking.push_back(fields[index].spelling);
    return fmt::format("the key '{}' has {}, but not {}; a sample's members must be neighbours, as "
                       "after tar --sort=name",
                       key, quotedList(found), quotedList(lacking));
  }

  const std::vector<Field> &fields;
  const int64_t maxBytes;

  // Of the current sample.
  std::string key;
  std::vector<std::string> found;
  /// For each field, which of its names was found.
  std::vector<size_t> choices;
  /// Of a member that is far too long.
  int64_t unreadBytes = 0;
};

struct WebDatasetFormat final : Format {
  WebDatasetFormat(const std::vector<std::string> &spellings,
                   const std::vector<std::string> &yielded, int64_t maxBytes)
      : maxBytes(maxBytes) {
    signature = fmt::format("webdataset 2 {}", maxBytes);
    unit = "sample";
    encoding.startsPlainly = startsLikeTar;
    hasNames = true;
    pieces = 0;
    pieceOfField.assign(yielded.size(), kName);
    for (const std::string &spelling : spellings) {
      Field &field = fields.emplace_back(Field{spelling});
      for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = spelling.find(';', start);
        field.names.push_back(lowerCase(spelling.substr(start, end - start)));
      }
      auto use = std::ranges::find(yielded, spelling.substr(0, spelling.find(';')));
      if (use != yielded.end())
        pieceOfField[use - yielded.begin()] = field.piece = pieces++;
      signature += fmt::format(" {} {}:{}", field.piece != kNone, spelling.size(), spelling);
    }
  }

  std::unique_ptr<Framer> open(FrameInput &input) const override {
    return std::make_unique<SampleFramer>(fields, maxBytes);
  }

  const int64_t maxBytes;
  std::vector<Field> fields;
};

} // namespace

std::shared_ptr<const Format> makeWebDatasetFormat(const std::vector<std::string> &fields,
                                                   const std::vector<std::string> &yielded,
                                                   int64_t maxBytes) {
  return std::make_shared<WebDatasetFormat>(fields, yielded, maxBytes);
}

StagePtr openWebDataset(Builder &builder, const StagePlan &plan, Demand demand) {
  std::vector<std::string> fields, yielded(plan.fields.size());
  nlohmann::json::parse(plan.options).at("fields").get_to(fields);
  std::ranges::transform(plan.fields, yielded.begin(), &FieldPlan::name);
  return openReader(builder, plan, demand,
                    makeWebDatasetFormat(fields, yielded, builder.context.options.maxRecordBytes));
}

} // namespace pipec::runtime
