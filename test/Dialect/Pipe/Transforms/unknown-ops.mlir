// An op that answers no interface blocks each rewrite.
// RUN: %opt %s --allow-unregistered-dialect \
// RUN:   --pipe-fuse-maps --pipe-eliminate-dead-fields --pipe-hoist-cache --pipe-push-crop \
// RUN:   --pipe-fuse-map-batch 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t

// CHECK-LABEL: @unknown_stage
// CHECK: pipe.image_folder {{.*}} <!pipe.record<data: !pipe.string, label: i64>>
// CHECK-NEXT: other.stage
// CHECK-NEXT: pipe.cache
// REMARK: moved no further: nothing is known of stage
!file = !pipe.record<data: !pipe.string, label: i64>
pipe.pipeline @unknown_stage [#pipe.parameter<"root", !pipe.string>] {
^bb0(%root: !pipe.string):
  %0 = pipe.image_folder %root : <!file>
  %1 = "other.stage"(%0) : (!pipe.dataset<!file>) -> !pipe.dataset<i64>
  %2 = pipe.cache %1 : <i64>
  pipe.yield %2 : !pipe.dataset<i64>
}

// CHECK-LABEL: @unknown_op_in_a_body
// CHECK: pipe.map
// CHECK: other.compute
// CHECK: pipe.batch
// REMARK: not fused with the batch {{.*}}: compute {{.*}} has effects
pipe.pipeline @unknown_op_in_a_body [#pipe.parameter<"n", i64>] {
^bb0(%n: i64):
  %0 = pipe.range %n to %n step %n : <i64>
  %1 = pipe.map %0 : <i64> -> <i64> {
  ^bb0(%key: !pipe.key, %x: i64):
    %y = "other.compute"(%x) : (i64) -> i64
    pipe.yield %y : i64
  }
  %2 = pipe.batch %1 size %n : <i64> -> <tensor<?xi64>>
  pipe.yield %2 : !pipe.dataset<tensor<?xi64>>
}

// CHECK-LABEL: @strided_slice
// CHECK-NOT: window
// REMARK: this slice skips rows or columns
pipe.pipeline @strided_slice [#pipe.parameter<"root", !pipe.string>] {
^bb0(%root: !pipe.string):
  %0 = pipe.image_folder %root : <!file>
  %1 = pipe.map %0 : <!file> -> <tensor<2x2x3xui8>> {
  ^bb0(%key: !pipe.key, %data: !pipe.string, %label: i64):
    %image = pipe.decode_image %data : tensor<?x?x3xi8>
    %slice = tensor.extract_slice %image[0, 0, 0] [2, 2, 3] [2, 1, 1]
        : tensor<?x?x3xi8> to tensor<2x2x3xi8>
    pipe.yield %slice : tensor<2x2x3xi8>
  }
  pipe.yield %1 : !pipe.dataset<tensor<2x2x3xui8>>
}
