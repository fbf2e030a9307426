// Goes down one level at a time, so that it lists only folders that can hold a match.

#include "Remote/Listing.h"

#include "Core/Activity.h"
#include "Remote/Session.h"

#include <algorithm>
#include <deque>
#include <fnmatch.h>
#include <set>

namespace pipec::runtime {
namespace {

constexpr size_t kMostPagesAtOnce = 128;
constexpr size_t kLongestPage = 256 << 20;

class PageExchange final : public Exchange {
public:
  PageExchange(Service &service, const FolderQuery &query, std::string continuation)
      : service(service), folder(query.url), prefix(query.prefix),
        continuation(std::move(continuation)) {}

  /// Once it is settled.
  ListingPage parse() const {
    if (isMissing)
      return {};
    std::optional<ListingPage> page = service.parsePage(*Url::parse(folder), body);
    if (!page)
      throw transportError("{}: the reply is not a listing", describeFailure());
    return std::move(*page);
  }

  std::string describeFailure() const override { return fmt::format("cannot list '{}'", folder); }

private:
  HttpRequest request() override {
    std::optional<HttpRequest> request = service.list(*Url::parse(folder), prefix, continuation);
    if (!request)
      throw transportError("{}: HTTP has no listings; that needs s3://, gs:// or webhdfs://",
                           describeFailure());
    return std::move(*request);
  }

  bool accept(const HttpReply &reply) override {
    body.clear();
    isMissing = reply.status == 404 && service.hasRealFolders() && continuation.empty();
    return reply.status == 200 || isMissing;
  }

  Flow receive(std::string_view piece) override {
    body += piece;
    return body.size() > kLongestPage ? Flow::Enough : Flow::More;
  }

  Next finish() override { return Next::Done; }

  Refusal explain(const HttpReply &reply, std::string_view refusal) override {
    return service.explain(*Url::parse(folder), reply, refusal);
  }

  Service &service;
  const std::string folder, prefix, continuation;
  std::string body;
  bool isMissing = false;
};

void sortOnce(std::vector<std::string> &names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

/// A folder, and the part of a pattern that is still to match below it.
struct Lead {
  size_t pattern;
  std::string folder;
  std::string_view rest;

  std::string_view segment() const { return rest.substr(0, rest.find('/')); }
  bool isLast() const { return segment().size() == rest.size(); }

  /// Passes the folders that are spelt out.
  void skipFixedFolders() {
    size_t fixed = rest.rfind('/', rest.find_first_of("*?[\\")) + 1;
    folder += rest.substr(0, fixed);
    rest.remove_prefix(fixed);
  }
};

bool matches(const std::string &segment, const std::string &name) {
  return name == segment || fnmatch(segment.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

} // namespace

std::vector<RemoteFolder> listFolders(Session &session, const std::vector<FolderQuery> &queries) {
  std::vector<RemoteFolder> folders(queries.size());
  std::deque<std::pair<size_t, std::shared_ptr<PageExchange>>> pages;
  std::set<std::pair<size_t, std::string>> asked;
  auto ask = [&](size_t query, const std::string &continuation) {
    auto page = std::make_shared<PageExchange>(session.service(queries[query].url), queries[query],
                                               continuation);
    if (!asked.emplace(query, continuation).second)
      throw transportError("{}: the server repeats a page", page->describeFailure());
    pages.emplace_back(query, session.client.start(std::move(page)));
  };
  for (size_t next = 0; next < queries.size() || !pages.empty(); pages.pop_front()) {
    for (; next < queries.size() && pages.size() < kMostPagesAtOnce; ++next)
      ask(next, "");
    auto [index, exchange] = pages.front();
    Activity::OnFile listing(queries[index].url);
    exchange->wait(session.stop);
    ListingPage page = exchange->parse();
    if (!page.continuation.empty())
      ask(index, page.continuation);
    std::ranges::move(page.folders, std::back_inserter(folders[index].folders));
    for (auto &[name, facts] : page.files) {
      if (!queries[index].wantsFile(name))
        continue;
      session.object(queries[index].url + name)->observe(facts);
      folders[index].files.push_back(std::move(name));
    }
  }
  for (RemoteFolder &folder : folders) {
    sortOnce(folder.files);
    sortOnce(folder.folders);
  }
  return folders;
}

std::vector<std::vector<std::string>> matchGlobs(Session &session,
                                                 const std::vector<std::string> &patterns) {
  std::vector<std::vector<std::string>> found(patterns.size());
  std::vector<Lead> leads;
  for (size_t index = 0; index < patterns.size(); ++index) {
    const std::string &pattern = patterns[index];
    std::string_view key = Url::parse(pattern)->key();
    leads.push_back({index, pattern.substr(0, pattern.size() - key.size()), key});
  }
  while (!leads.empty()) {
    std::vector<FolderQuery> queries;
    for (Lead &lead : leads) {
      lead.skipFixedFolders();
      std::string segment(lead.segment());
      queries.push_back({lead.folder, segment.substr(0, segment.find_first_of("*?[\\")),
                         [segment, isLast = lead.isLast()](const std::string &name) {
                           return isLast && matches(segment, name);
                         }});
    }
    std::vector<RemoteFolder> folders = listFolders(session, queries);
    std::vector<Lead> deeper;
    for (size_t index = 0; index < leads.size(); ++index) {
      const Lead &lead = leads[index];
      for (const std::string &name : folders[index].files)
        found[lead.pattern].push_back(lead.folder + name);
      std::string segment(lead.segment());
      for (const std::string &name : folders[index].folders)
        if (!lead.isLast() && matches(segment, name))
          deeper.push_back(
              {lead.pattern, lead.folder + name + "/", lead.rest.substr(segment.size() + 1)});
    }
    leads = std::move(deeper);
  }
  for (size_t index = 0; index < patterns.size(); ++index) {
    std::ranges::sort(found[index]);
    if (std::ranges::binary_search(found[index], patterns[index]))
      found[index] = {patterns[index]};
  }
  return found;
}

} // namespace pipec::runtime
