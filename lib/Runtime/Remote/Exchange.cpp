// Hands the outcome of an exchange to those who wait for it.

#include "Remote/Exchange.h"

#include <charconv>

namespace pipec::runtime {

std::string_view HttpReply::header(std::string_view name) const {
  auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

void Exchange::settle(std::optional<Error> error) {
  {
    std::lock_guard lock(mutex);
    failure = std::move(error);
    settled = true;
  }
  changed.notify_all();
}

void Exchange::wait(const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  waitUntil(lock, stop, [] { return false; });
}

std::optional<int64_t> parseCount(std::string_view text) {
  constexpr int64_t kLargest = int64_t{1} << 60;
  int64_t count = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < 0 || count > kLargest)
    return std::nullopt;
  return count;
}

} // namespace pipec::runtime
