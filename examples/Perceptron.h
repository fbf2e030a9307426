// A classifier with one hidden layer, trained by gradient descent. It knows nothing of pipec.

#ifndef PIPEC_EXAMPLES_PERCEPTRON_H
#define PIPEC_EXAMPLES_PERCEPTRON_H

#include <cstdint>
#include <span>
#include <vector>

/// Computes `bias + input * weights`, and gathers the gradients of both.
class Layer {
public:
  Layer(size_t inputs, size_t outputs);

  size_t inputs() const { return weights.size() / bias.size(); }
  std::vector<float> forward(std::span<const float> input) const;
  std::vector<float> inputGradient(std::span<const float> outputGradient) const;
  void addGradient(std::span<const float> input, std::span<const float> outputGradient);

  /// Moves against the gradients gathered, and clears them.
  void descend(float rate);

private:
  std::vector<float> weights, weightGradient; // One row for each input.
  std::vector<float> bias, biasGradient;
};

class Perceptron {
public:
  Perceptron(size_t inputs, size_t hiddenUnits, size_t classes)
      : hidden(inputs, hiddenUnits), output(hiddenUnits, classes) {}

  /// Takes one step on a batch, and returns its summed cross-entropy.
  double train(std::span<const float> inputs, std::span<const int64_t> labels, float rate);

  int64_t countCorrect(std::span<const float> inputs, std::span<const int64_t> labels) const;

private:
  std::span<const float> row(std::span<const float> inputs, size_t index) const {
    return inputs.subspan(index * hidden.inputs(), hidden.inputs());
  }

  Layer hidden, output;
};

#endif // PIPEC_EXAMPLES_PERCEPTRON_H
