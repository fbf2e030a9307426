// Follows the scopes of each item, as the evaluator would.

#include "Semantics/Names.h"

#include "Builtins/Builtin.h"
#include "Syntax/Parser.h"

#include "llvm/Support/FileSystem.h"

namespace pipec::frontend {
namespace {

class NameChecker {
public:
  NameChecker(const Program &program, Faults &faults, mlir::MLIRContext &context)
      : program(program), faults(faults), e(context) {}

  void check(const ast::Item &item) {
    // An extern's parameters are for the trainer.
    declare(item.parameters, item.body ? "parameter" : "");
    read(item.type);
    read(item.body);
    leaveScope(0);
    std::ranges::sort(warnings, {}, [](const Fault::Note &warning) {
      return std::pair(warning.position.line, warning.position.column);
    });
    for (const Fault::Note &warning : std::exchange(warnings, {}))
      mlir::emitWarning(e.locate(warning.position), warning.message);
  }

private:
  struct Local {
    const ast::Name *name;
    StringRef what; ///< Empty if it need not be used.
    bool isUsed = false;
  };

  void declare(const ast::Name &name, StringRef what) {
    placesOf[name.text].push_back(locals.size());
    locals.push_back({&name, name.text.starts_with('_') ? "" : what});
  }

  void declare(ArrayRef<ast::Parameter> parameters, StringRef what) {
    for (const ast::Parameter &parameter : parameters) {
      read(parameter.type);
      read(parameter.fallback);
      declare(parameter.name, what);
    }
  }

  /// The parts of a tuple need not be used, since each must have a name.
  void declare(const ast::Pattern &pattern, StringRef what) {
    if (!pattern.name.text.empty())
      declare(pattern.name, what);
    for (const ast::Pattern &member : pattern.members)
      declare(member, "");
  }

  void leaveScope(size_t outerLocals) {
    for (; locals.size() > outerLocals; locals.pop_back()) {
      auto [name, what, isUsed] = locals.back();
      placesOf[name->text].pop_back();
      if (!isUsed && !what.empty() && !faults)
        warnings.push_back({name->position, phrase("the ", what, " '", name->text,
                                                   "' is not used; if that is meant, name it '_",
                                                   name->text, "'")});
    }
  }

  void read(const ast::Expr *root) {
    ast::walk(root, [&](const ast::Expr &expr) { return visit(expr); });
  }

  /// Returns whether the expressions inside are still to be read.
  bool visit(const ast::Expr &expr) {
    size_t outerLocals = locals.size();
    if (const auto *let = expr.as<ast::Let>()) {
      read(let->type);
      read(let->value);
      declare(let->pattern, let->isVariable ? "variable" : "value");
      return false;
    }
    if (const auto *block = expr.as<ast::Block>()) {
      for (const ast::Expr *statement : block->statements)
        read(statement);
    } else if (const auto *lambda = expr.as<ast::Lambda>()) {
      // Its caller decides how many parameters it has.
      declare(lambda->parameters, "");
      read(lambda->body);
    } else if (const auto *loop = expr.as<ast::For>()) {
      read(loop->start);
      read(loop->stop);
      declare(loop->counter, "");
      read(loop->body);
    } else {
      if (const auto *assign = expr.as<ast::Assign>())
        assignedTo = assign->variable;
      if (const auto *reference = expr.as<ast::Reference>())
        resolve(reference->name, expr.position, /*isUse=*/&expr != assignedTo);
      return true;
    }
    leaveScope(outerLocals);
    return false;
  }

  void resolve(StringRef name, Position position, bool isUse) {
    if (auto places = placesOf.find(name); places != placesOf.end() && !places->second.empty()) {
      locals[places->second.back()].isUsed |= isUse;
      return;
    }
    if (program.find(name, position.file) || isTypeName(name) ||
        findBuiltin(name, /*isMethod=*/false) || faults.hasOneAt(position) ||
        ++unknownNames > kMaxErrors + 1)
      return;
    // A file of the library that is checked by itself does not see the others' private names.
    if (llvm::SmallString<128> real;
        !llvm::sys::fs::real_path(position.file, real) && program.getLibrary().contains(real))
      return;
    std::vector<StringRef> inScope;
    for (const Local &local : llvm::reverse(locals))
      inScope.emplace_back(local.name->text);
    std::string message = describeUnknownName(program, name, position.file, std::move(inScope));
    if (faults)
      faults.add({position, message, {}});
    else
      warnings.push_back({position, message});
  }

  const Program &program;
  Faults &faults;
  Emitter e;
  std::vector<Local> locals;
  llvm::StringMap<SmallVector<size_t, 1>> placesOf; ///< In `locals`, with the innermost last.
  const ast::Expr *assignedTo = nullptr;
  std::vector<Fault::Note> warnings;
  size_t unknownNames = 0;
};

} // namespace

std::string describeUnknownName(const Program &program, StringRef name, StringRef file,
                                std::vector<StringRef> locals) {
  if (findBuiltin(name, /*isMethod=*/true))
    return phrase("'", name, "' is a method of datasets; write dataset.", name, "(...)");
  if (std::optional<std::string> import = program.getLibrary().findFunction(name))
    return phrase("unknown name '", name, "'; for the standard library's, write import \"", *import,
                  "\"");
  std::vector<StringRef> known = std::move(locals);
  llvm::append_range(known, program.getNames(file));
  llvm::append_range(known, getTypeNames());
  llvm::append_range(known, getBuiltinNames(/*isMethod=*/false));
  known.insert(known.end(), {"true", "false"});
  return phrase("unknown name '", name, "'", suggest(name, known));
}

void checkNames(const Program &program, Faults &faults, mlir::MLIRContext &context) {
  NameChecker checker(program, faults, context);
  for (const ast::Item &item : program.getItems())
    if (!item.isBroken)
      checker.check(item);
}

} // namespace pipec::frontend
