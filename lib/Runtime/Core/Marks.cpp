// Derives the marks of outputs that are made of several rows, or of part of one.

#include "Core/Marks.h"

#include <utility>

namespace pipec::runtime {

void GroupMarks::add(const RowMarks &member) {
  identities.push_back(member.identity);
  if (member.rounds != 0)
    group.rounds += roundTerm(identities.size(), static_cast<int64_t>(member.rounds));
  if (grouping == Grouping::Zip && group.name == 0)
    group.name = member.name;
  group.skips += member.skips;
  paddingMembers += member.isPadding;
}

RowMarks GroupMarks::finish() {
  group.identity = groupIdentity(grouping, identities);
  group.isPadding =
      grouping == Grouping::Zip ? paddingMembers > 0 : paddingMembers == identities.size();
  identities.clear();
  paddingMembers = 0;
  return std::exchange(group, {});
}

double splitPoint(const RowMarks &marks) {
  uint64_t hash = marks.name != 0 ? marks.name : rowKey(0, 0, marks.identity);
  return static_cast<double>(hash >> 11) * 0x1p-53;
}

RowMarks ordinalMarks(const RowMarks &from, int64_t ordinal) {
  return {.identity = derivedIdentity(Derivation::Ordinal, from.identity, ordinal),
          .rounds = from.rounds,
          .isPadding = from.isPadding};
}

} // namespace pipec::runtime
