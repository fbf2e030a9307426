// One row for each kind of stage. A plan with any other is refused.

#include "Core/OperatorTable.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

using enum Form;
using enum DependsOn;
using enum OperatorFacts::Ability;

constexpr OperatorFacts kOperators[] = {
    {"csv", Source, Identities, ReadsFiles | Indexes},
    {"extern_source", Source, Round, WritesAnew},
    {"files", Source, Identities, ReadsFiles},
    {"fixed_records", Source, Identities, ReadsFiles},
    {"from_slices", Source, Identities},
    {"image_folder", Source, Identities, ReadsFiles},
    {"jsonl", Source, Identities, ReadsFiles | Indexes},
    {"list_files", Source, Identities},
    {"npy", Source, Identities, ReadsFiles | Indexes},
    {"range", Source, Identities, WritesAnew},
    {"text_lines", Source, Identities, ReadsFiles | Indexes},
    {"tfrecord", Source, Identities, ReadsFiles | Indexes},
    {"webdataset", Source, Identities, ReadsFiles | Indexes},
    {"batch", Reshapes, Identities, WritesAnew | KeepsPositions | FixedBatch},
    {"bucket_by_length", Keeps, Identities, WritesAnew},
    {"cache", Keeps, Identities, KeepsPositions},
    {"concatenate", Merges, Identities, HandsOnOnce | KeepsPositions},
    {"distribute", Keeps, Identities, PassesMemory | KeepsPositions},
    {"enumerate", Reshapes, Neighbours, PassesMemory | KeepsPositions},
    {"filter", Keeps, Identities, HandsOnOnce | PassesMemory},
    {"flat_map", Reshapes, Identities},
    {"ignore_errors", Keeps, Identities, HandsOnOnce | PassesMemory},
    {"interleave", Reshapes, Identities},
    {"map", Reshapes, Identities, KeepsPositions},
    {"mix", Merges, Round, HandsOnOnce | LikesPositions},
    {"mix_each", Reshapes, Round},
    {"pack", Keeps, Neighbours, WritesAnew},
    {"padded_batch", Keeps, Identities, WritesAnew | KeepsPositions | FixedBatch},
    {"prefetch", Keeps, Identities, HandsOnOnce | PassesMemory | KeepsPositions},
    {"ragged_batch", Reshapes, Identities, WritesAnew | KeepsPositions | FixedBatch},
    {"repeat", Keeps, Identities, PassesMemory | KeepsPositions},
    {"scan", Reshapes, Neighbours, LikesPositions},
    {"shard", Keeps, Identities, HandsOnOnce | PassesMemory | KeepsPositions},
    {"shuffle", Keeps, Round, LikesPositions},
    {"skip", Keeps, Identities, HandsOnOnce | PassesMemory | KeepsPositions},
    {"split", Keeps, Identities, HandsOnOnce | KeepsPositions},
    {"take", Keeps, Identities, HandsOnOnce | PassesMemory | KeepsPositions},
    {"take_while", Keeps, Identities, HandsOnOnce | PassesMemory},
    {"to_device", Keeps, Identities, HandsOnOnce | KeepsPositions},
    {"unbatch", Keeps, Identities, HandsOnOnce},
    {"window", Keeps, Neighbours, WritesAnew | KeepsPositions},
    {"zip", Joins, Identities, KeepsPositions},
};

} // namespace

const OperatorFacts *findOperator(std::string_view name) {
  const OperatorFacts *found = std::ranges::find(kOperators, name, &OperatorFacts::name);
  return found == std::end(kOperators) ? nullptr : found;
}

} // namespace pipec::runtime
