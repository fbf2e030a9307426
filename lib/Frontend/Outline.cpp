// Lists the language's words, and a file's pipelines.

#include "pipec/Frontend/Outline.h"

#include "Builtins/Builtin.h"
#include "Syntax/Parser.h"

using namespace pipec::frontend;

std::vector<pipec::PipelineOutline> pipec::outlinePipelines(const std::string &text) {
  ast::Arena arena;
  std::vector<ast::Item> items;
  try {
    Faults ignored;
    items = Parser({}, text, arena).parseFile(ignored);
  } catch (const Faults &) {
    return {};
  }
  std::vector<PipelineOutline> pipelines;
  for (const ast::Item &item : items) {
    if (item.kind != ast::Item::Kind::Pipeline)
      continue;
    pipelines.push_back({item.name.text, {}});
    for (const ast::Parameter &parameter : item.parameters)
      pipelines.back().parameters.push_back(parameter.name.text);
  }
  return pipelines;
}

std::vector<pipec::Word> pipec::listWords() {
  std::vector<Word> words;
  auto add = [&](const char *kind, ArrayRef<StringRef> spellings) {
    for (StringRef spelling : spellings)
      words.push_back({kind, spelling.str()});
  };
  add("keyword", getKeywords());
  add("type", getTypeNames());
  add("function", getBuiltinNames(/*isMethod=*/false));
  add("method", getBuiltinNames(/*isMethod=*/true));
  return words;
}
