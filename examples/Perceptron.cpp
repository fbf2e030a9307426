// A classifier with one hidden layer, trained by gradient descent. It knows nothing of pipec.

#include "Perceptron.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace {

void addScaled(float *target, float scale, std::span<const float> values) {
  for (size_t i = 0; i < values.size(); ++i)
    target[i] += scale * values[i];
}

std::vector<float> relu(std::vector<float> values) {
  for (float &value : values)
    value = std::max(value, 0.0F);
  return values;
}

std::vector<float> softmax(std::vector<float> values) {
  float largest = std::ranges::max(values);
  for (float &value : values)
    value = std::exp(value - largest);
  float sum = std::accumulate(values.begin(), values.end(), 0.0F);
  for (float &value : values)
    value /= sum;
  return values;
}

} // namespace

Layer::Layer(size_t inputs, size_t outputs)
    : weights(inputs * outputs), weightGradient(inputs * outputs), bias(outputs),
      biasGradient(outputs) {
  std::mt19937 generator(inputs);
  std::normal_distribution<float> normal(0, std::sqrt(1.0F / inputs));
  std::ranges::generate(weights, [&] { return normal(generator); });
}

std::vector<float> Layer::forward(std::span<const float> input) const {
  std::vector<float> result = bias;
  for (size_t i = 0; i < input.size(); ++i)
    addScaled(result.data(), input[i], {&weights[i * bias.size()], bias.size()});
  return result;
}

std::vector<float> Layer::inputGradient(std::span<const float> outputGradient) const {
  std::vector<float> result(inputs());
  for (size_t i = 0; i < result.size(); ++i)
    result[i] = std::inner_product(outputGradient.begin(), outputGradient.end(),
                                   &weights[i * bias.size()], 0.0F);
  return result;
}

void Layer::addGradient(std::span<const float> input, std::span<const float> outputGradient) {
  for (size_t i = 0; i < input.size(); ++i)
    addScaled(&weightGradient[i * bias.size()], input[i], outputGradient);
  addScaled(biasGradient.data(), 1, outputGradient);
}

void Layer::descend(float rate) {
  addScaled(weights.data(), -rate, weightGradient);
  addScaled(bias.data(), -rate, biasGradient);
  std::ranges::fill(weightGradient, 0.0F);
  std::ranges::fill(biasGradient, 0.0F);
}

double Perceptron::train(std::span<const float> inputs, std::span<const int64_t> labels,
                         float rate) {
  double loss = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    std::vector<float> activations = relu(hidden.forward(row(inputs, i)));
    std::vector<float> probabilities = softmax(output.forward(activations));
    loss -= std::log(probabilities.at(labels[i]));

    std::vector<float> logitGradient = std::move(probabilities);
    logitGradient[labels[i]] -= 1;
    output.addGradient(activations, logitGradient);

    std::vector<float> hiddenGradient = output.inputGradient(logitGradient);
    for (size_t unit = 0; unit < activations.size(); ++unit)
      if (activations[unit] == 0)
        hiddenGradient[unit] = 0;
    hidden.addGradient(row(inputs, i), hiddenGradient);
  }
  hidden.descend(rate / labels.size());
  output.descend(rate / labels.size());
  return loss;
}

int64_t Perceptron::countCorrect(std::span<const float> inputs,
                                 std::span<const int64_t> labels) const {
  int64_t correct = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    std::vector<float> logits = output.forward(relu(hidden.forward(row(inputs, i))));
    correct += std::ranges::max_element(logits) - logits.begin() == labels[i];
  }
  return correct;
}
