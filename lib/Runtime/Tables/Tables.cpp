// All instances of a stage share its format, which also lasts as long as any cell that points to
// one of its defaults.

#include "Tables/Tables.h"

#include "Tables/CsvFormat.h"
#include "Tables/JsonLinesFormat.h"

namespace pipec::runtime {
namespace {

struct SharedFormat {
  template <typename Maker>
  SharedFormat(Context &context, Maker make) : format(make()) {
    context.lasting->add(format);
  }

  std::shared_ptr<const Format> format;
};

} // namespace

StagePtr openCsv(Builder &builder, const StagePlan &plan, Demand demand) {
  Context &context = builder.context;
  auto make = [&] {
    std::vector<std::string> used;
    used.reserve(plan.fields.size());
    for (const FieldPlan &field : plan.fields)
      used.push_back(field.name);
    return std::make_shared<CsvFormat>(
        plan.options, used, context.options.maxLineBytes,
        [&context, &plan](const std::string &message) { context.warn(plan.location, message); });
  };
  return openReader(builder, plan, demand,
                    context.shared<SharedFormat>(plan, context, make).format);
}

StagePtr openJsonLines(Builder &builder, const StagePlan &plan, Demand demand) {
  Context &context = builder.context;
  auto make = [&] {
    return std::make_shared<JsonLinesFormat>(
        RecordSchema::fromOptions(plan.options).keeping(plan.fields), context.options.maxLineBytes,
        context.options.maxNesting);
  };
  return openReader(builder, plan, demand,
                    context.shared<SharedFormat>(plan, context, make).format);
}

} // namespace pipec::runtime
