// How a profile spells its figures.

#ifndef PIPEC_RUNTIME_PROFILE_WORDING_H
#define PIPEC_RUNTIME_PROFILE_WORDING_H

#include "Core/Metering/Place.h"
#include "pipec/Support/Numerals.h"

#include <span>
#include <string>
#include <string_view>

namespace pipec::runtime {

/// As in "3, 6-8". They are sorted.
std::string spellLines(std::span<const int> lines);
/// As in "42%".
std::string spellShare(double share);
/// To three digits, as in "0.5" or "9,400".
std::string spellRate(double rate);
/// A JSON string, with all that is unprintable escaped as in messages.
std::string quoteJson(std::string_view text);

} // namespace pipec::runtime

#endif // PIPEC_RUNTIME_PROFILE_WORDING_H
