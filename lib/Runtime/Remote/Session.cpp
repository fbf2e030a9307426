// Finds the service and the object for a URL.

#include "Remote/Session.h"

#include "Core/Context.h"
#include "Core/Secrets.h"

#include <algorithm>

namespace pipec::runtime {
namespace {

struct Scheme {
  std::string_view name;
  std::unique_ptr<Service> (*make)();
};

constexpr Scheme kSchemes[] = {{"http", makeHttpService},       {"https", makeHttpService},
                               {"s3", makeS3Service},           {"gs", makeCloudStorageService},
                               {"webhdfs", makeWebHdfsService}, {"swebhdfs", makeWebHdfsService}};

} // namespace

StreamLimits::StreamLimits(int64_t budget)
    : allowance(std::min<int64_t>(budget / 4, 1 << 30)),
      largestPart(std::clamp<int64_t>(allowance / 16, 4 << 10, 4 << 20)),
      window(std::min<int64_t>(allowance, 8 << 20)) {}

Session &Session::of(Context *context) {
  if (!context) {
    static const auto session = std::make_shared<Session>(
        std::make_shared<BufferPool>(1 << 30), LoaderOptions().remoteTimeout, std::stop_token());
    return *session;
  }
  struct Holder {
    explicit Holder(Context &context)
        : session(std::make_shared<Session>(context.pool, context.options.remoteTimeout,
                                            context.scheduler.cancellation())) {}
    std::shared_ptr<Session> session;
  };
  return *context->shared<Holder>(context->plan.stages.back(), *context).session;
}

Session::Session(std::shared_ptr<BufferPool> buffers, double timeout, std::stop_token cancellation)
    : pool(std::move(buffers)), stop(std::move(cancellation)), limits(pool->budget()),
      client(timeout, stop) {}

Service &Session::service(std::string_view text) {
  Url url = *Url::parse(text);
  auto refuse = [&](std::string_view reason) {
    return transportError("cannot open '{}': {}", publicName(text), reason);
  };
  const Scheme *scheme = std::ranges::find(kSchemes, lowerCase(url.scheme), &Scheme::name);
  if (scheme == std::end(kSchemes))
    throw refuse(
        "a URL must start with http://, https://, s3://, gs://, webhdfs:// or swebhdfs://");
  if (url.host.empty())
    throw refuse("it names no host or bucket");
  std::lock_guard lock(mutex);
  std::unique_ptr<Service> &service = services[scheme->make];
  if (!service)
    service = scheme->make();
  if (std::optional<std::string> fault = service->findFault(url))
    throw refuse(*fault);
  return *service;
}

std::shared_ptr<RemoteObject> Session::object(const std::string &url) {
  std::lock_guard lock(mutex);
  auto found = objects.find(url);
  if (found == objects.end()) {
    auto object = std::make_unique<RemoteObject>(*this, service(url), url);
    std::string_view key = object->url;
    found = objects.emplace(key, std::move(object)).first;
  }
  return {shared_from_this(), found->second.get()};
}

bool Session::knows(const std::string &url) {
  std::lock_guard lock(mutex);
  auto found = objects.find(url);
  return found != objects.end() && found->second->isOpen();
}

} // namespace pipec::runtime
