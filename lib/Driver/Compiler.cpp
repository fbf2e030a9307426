// Takes one program through the front end, the passes and the target.

#include "pipec/Driver/Compiler.h"

#include "BuildId.h"
#include "Diagnostics.h"
#include "Explain/Decisions.h"
#include "Explain/Stages.h"

#include "pipec/Abi.h"
#include "pipec/Conversion/Passes.h"
#include "pipec/Dialect/Kernel/IR/KernelOps.h"
#include "pipec/Dialect/Pipe/Transforms/Passes.h"
#include "pipec/Driver/Registration.h"
#include "pipec/Frontend/Frontend.h"
#include "pipec/Support/Printable.h"
#include "pipec/Target/Artifact.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

using namespace mlir;
using namespace pipec;

static DialectRegistry makeRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

static void reportError(llvm::Error error) {
  llvm::errs() << "pipec: error: " << printable(toString(std::move(error))) << '\n';
}

struct Compilation::State {
  explicit State(const CompileOptions &options) : options(options) {
    context.printOpOnDiagnostic(false);
  }

  bool parse(std::unique_ptr<llvm::MemoryBuffer> text) {
    sources.AddNewSourceBuffer(std::move(text), llvm::SMLoc());
    module = importProgram(sources, context);
    return static_cast<bool>(module);
  }

  bool run(function_ref<void(OpPassManager &)> addPasses) {
    PassManager passes(&context);
    addPasses(passes);
    return succeeded(passes.run(*module));
  }

  bool lowerToLoops() {
    return run([&](auto &passes) { buildKernelPipeline(passes, options, cpu.vectorBits); });
  }

  std::optional<std::string> generate(ArtifactForm form, StringRef symbol = PIPEC_ARTIFACT_SYMBOL) {
    return generate([&] {
      return emitArtifact(*module, cpu, options.optimize, form, symbol, options.sanitizeAddresses);
    });
  }

  std::optional<std::string> generate(DeviceForm form) {
    return generate([&] { return emitDeviceCode(*module, options.optimize, form); });
  }

  std::optional<std::string> generate(function_ref<llvm::Expected<std::string>()> emit) {
    if (!lowerToLoops() || !run(buildLlvmPipeline))
      return std::nullopt;
    llvm::Expected<std::string> bytes = emit();
    if (bytes)
      return std::move(*bytes);
    reportError(bytes.takeError());
    return std::nullopt;
  }

  std::string print(const OpPrintingFlags &flags = {}) const {
    std::string text;
    llvm::raw_string_ostream out(text);
    module.get().print(out, flags);
    return text;
  }

  CompileOptions options;
  Cpu cpu = Cpu::at(options.cpu);
  llvm::SourceMgr sources;
  MLIRContext context{makeRegistry(), MLIRContext::Threading::DISABLED};
  DiagnosticPrinter diagnostics{sources, context};
  OwningOpRef<ModuleOp> module;
  std::optional<bool> optimized;
};

Compilation::Compilation(std::unique_ptr<State> state) : state(std::move(state)) {}

Compilation::~Compilation() = default;

std::unique_ptr<Compilation> Compilation::open(const std::string &path,
                                               const CompileOptions &options) {
  auto text = llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/true,
                                          /*IsVolatile=*/true);
  if (!text) {
    reportError(llvm::createFileError(path, text.getError()));
    return nullptr;
  }
  auto state = std::make_unique<State>(options);
  if (!state->parse(std::move(*text)))
    return nullptr;
  return std::unique_ptr<Compilation>(new Compilation(std::move(state)));
}

std::unique_ptr<Compilation> Compilation::openStandardInput(const std::string &name,
                                                            const CompileOptions &options) {
  auto text = llvm::MemoryBuffer::getSTDIN();
  if (!text) {
    reportError(llvm::createFileError(name, text.getError()));
    return nullptr;
  }
  auto state = std::make_unique<State>(options);
  if (!state->parse(llvm::MemoryBuffer::getMemBufferCopy((*text)->getBuffer(), name)))
    return nullptr;
  return std::unique_ptr<Compilation>(new Compilation(std::move(state)));
}

std::vector<std::string> Compilation::imports() const {
  std::vector<std::string> paths;
  for (unsigned id = state->sources.getMainFileID() + 1; id <= state->sources.getNumBuffers(); ++id)
    paths.push_back(state->sources.getMemoryBuffer(id)->getBufferIdentifier().str());
  return paths;
}

static std::string spellDefault(Attribute value, Type scalar) {
  if (auto list = dyn_cast<ArrayAttr>(value)) {
    auto items =
        llvm::map_to_vector(list, [&](Attribute item) { return spellDefault(item, scalar); });
    return "[" + llvm::join(items, ", ") + "]";
  }
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    if (scalar.isInteger(1))
      return integer.getValue().isZero() ? "false" : "true";
    return toString(integer.getValue(), 10, /*Signed=*/!scalar.isUnsignedInteger());
  }
  if (auto number = dyn_cast<FloatAttr>(value)) {
    std::array<char, 32> digits{};
    double real = number.getValueAsDouble();
    if (scalar.isF64())
      std::to_chars(digits.begin(), digits.end() - 1, real);
    else
      std::to_chars(digits.begin(), digits.end() - 1, static_cast<float>(real));
    return digits.data();
  }
  std::string quoted;
  llvm::raw_string_ostream(quoted) << value;
  return quoted;
}

static PipelineSignature getSignature(PipelineOp pipeline) {
  SmallVector<std::string> parameters;
  for (auto parameter : pipeline.getParameters().getAsRange<ParameterAttr>()) {
    Type type = parameter.getValueType();
    parameters.push_back(parameter.getName().str() + ": " + spell(type));
    if (Attribute value = parameter.getDefaultValue())
      parameters.back() += " = " + spellDefault(value, getElementTypeOrSelf(type));
  }
  return {pipeline.getName().str(), llvm::join(parameters, ", "),
          spell(pipeline.getOutput().getType().getElement())};
}

std::vector<PipelineSignature> Compilation::pipelines() const {
  std::vector<PipelineSignature> signatures;
  for (auto pipeline : state->module->getOps<PipelineOp>())
    signatures.push_back(getSignature(pipeline));
  return signatures;
}

void Compilation::select(const std::string &name) {
  for (auto pipeline : llvm::make_early_inc_range(state->module->getOps<PipelineOp>()))
    if (pipeline.getName() != name)
      pipeline.erase();
}

bool Compilation::optimize() {
  if (!state->optimized)
    state->optimized = state->run(
        [&](OpPassManager &passes) { buildOptimizationPipeline(passes, state->options); });
  return *state->optimized;
}

bool Compilation::check() { return optimize() && state->lowerToLoops(); }

std::string Compilation::fingerprint() const {
  llvm::BLAKE3 hash;
  hash.update(llvm::formatv("{0}\n{1} {2}\n{3} {4} {5}\n", identifyCompiler(), state->cpu.tuning,
                            state->cpu.features, state->options.optimize,
                            state->options.autoCacheBytes, state->options.sanitizeAddresses)
                  .str());
  hash.update(llvm::join(state->options.disabledPasses, " ") + '\n');
  hash.update(state->options.approximate ? "approximate\n" : "exact\n");
  // With locations, since an artifact names them in its errors.
  hash.update(state->print(OpPrintingFlags().enableDebugInfo().assumeVerified()));
  return llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

/// The same JSON, without the unprintable characters that its strings are allowed.
static std::string escapeJson(StringRef json) {
  std::string text;
  while (!json.empty()) {
    auto [value, length] = decodeUtf8(json);
    if (value != '\n' && isUnprintable(value))
      text += "\\u" + llvm::utohexstr(value, /*LowerCase=*/true, /*Width=*/4);
    else
      text += json.take_front(length);
    json = json.drop_front(length);
  }
  return text;
}

std::optional<std::string> Compilation::emit(CompileStage stage) {
  if (stage != CompileStage::Pipe && !optimize())
    return std::nullopt;
  if (stage == CompileStage::Pipe || stage == CompileStage::Optimized)
    return state->print();
  if (stage == CompileStage::Llvm)
    return state->generate(ArtifactForm::LlvmText);
  if (stage == CompileStage::DeviceLlvm || stage == CompileStage::Ptx)
    return state->generate(stage == CompileStage::Ptx ? DeviceForm::Ptx : DeviceForm::LlvmText);
  if (!state->lowerToLoops())
    return std::nullopt;
  return escapeJson(state->module.get()->getAttrOfType<StringAttr>(kernel::kPlanAttribute)) + '\n';
}

/// A copy of the module with no other pipeline than this one.
static OwningOpRef<ModuleOp> isolate(ModuleOp module, PipelineOp pipeline) {
  OwningOpRef<ModuleOp> copy = ModuleOp::create(module.getLoc());
  for (Operation &op : module)
    if (!isa<PipelineOp>(op) || &op == pipeline)
      copy->push_back(op.clone());
  return copy;
}

std::optional<std::vector<Explanation>> Compilation::explain(const ParameterTexts &parameters) {
  OwningOpRef<ModuleOp> program = std::move(state->module);
  warnOfParameters(*program, parameters);
  DecisionLog decisions(state->context);
  std::vector<Explanation> explanations;
  // One at a time, since a function that two pipelines share may fare differently in each.
  for (auto original : program->getOps<PipelineOp>()) {
    PipelineSignature signature = getSignature(original);
    Explanation explanation{signature.name, printable(signature.parameters),
                            toSourcePlace(original.getLoc())};
    state->module = isolate(*program, original);
    state->optimized.reset();
    PipelineOp pipeline = *state->module->getOps<PipelineOp>().begin();
    if (!state->run([](OpPassManager &passes) {
          passes.addPass(createInlinePass());
          passes.addNestedPass<PipelineOp>(createNormalizePass());
        }))
      return std::nullopt;
    explainAsWritten(pipeline, parameters, explanation);
    if (!optimize())
      return std::nullopt;
    explainAsRun(pipeline, parameters, explanation);
    if (!state->lowerToLoops())
      return std::nullopt;
    explanation.decisions = decisions.take(state->sources);
    explanations.push_back(std::move(explanation));
  }
  return explanations;
}

std::optional<std::string> Compilation::build() {
  return optimize() ? state->generate(ArtifactForm::SharedObject) : std::nullopt;
}

std::optional<std::string> Compilation::buildObject(const std::string &symbol) {
  return optimize() ? state->generate(ArtifactForm::Object, symbol) : std::nullopt;
}
