// RUN: pipe-opt %s --calculus-differentiate | FileCheck %s

// The function's own value is not needed, so it is not computed.
// CHECK-LABEL: @sine(
// CHECK-NOT: math.sin
// CHECK: %[[COS:.*]] = math.cos %arg0
// CHECK-NEXT: return %[[COS]]
func.func @sine(%x: f32) -> f32 {
  %0 = calculus.grad %x : f32 -> f32 {
  ^bb0(%a: f32):
    %y = math.sin %a : f32
    calculus.yield %y : f32
  }
  return %0 : f32
}

// The same value is the point as an argument, and a constant as a capture.
// CHECK-LABEL: @capture(
// CHECK-NEXT: return %arg0
func.func @capture(%x: f32) -> f32 {
  %0 = calculus.grad %x : f32 -> f32 {
  ^bb0(%a: f32):
    %y = arith.mulf %a, %x : f32
    calculus.yield %y : f32
  }
  return %0 : f32
}

// CHECK-LABEL: @shared_matrix(
// CHECK: calculus.matmul {{.*}} : tensor<?x3x2xf32>, tensor<?x2x4xf32> -> tensor<?x3x4xf32>
// CHECK-NOT: calculus.matmul
// CHECK: calculus.sum {{.*}} along [0]
func.func @shared_matrix(%x: tensor<?x2x3xf32>, %w: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = calculus.grad %w : tensor<3x4xf32> -> tensor<3x4xf32> {
  ^bb0(%a: tensor<3x4xf32>):
    %y = calculus.matmul %x, %a : tensor<?x2x3xf32>, tensor<3x4xf32> -> tensor<?x2x4xf32>
    calculus.yield %y : tensor<?x2x4xf32>
  }
  return %0 : tensor<3x4xf32>
}
