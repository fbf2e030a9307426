// RUN: pipe-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a record has two members named "a"}}
func.func private @f(!pipe.record<a: i64, a: f32>)

// -----

// expected-error @+1 {{a field is a number, a string or a tensor of those, not 'index'}}
func.func private @f(!pipe.dataset<tuple<i64, index>>)

// -----

// expected-error @+1 {{expects arguments ('i64'), but has ('f32')}}
pipe.pipeline @p [#pipe.parameter<"n", i64>] {
^bb0(%n: f32):
  pipe.yield
}

// -----

// expected-error @+1 {{must yield one dataset}}
pipe.pipeline @p [] {
  pipe.yield
}

// -----

func.func @f(%n: i64) {
  // expected-error @+1 {{expects fields ('i64'), but has ('f32')}}
  %0 = pipe.range %n to %n step %n : <f32>
  return
}

// -----

func.func @f(%root: !pipe.string) {
  // expected-error @+1 {{has no field 'size' of type 'i64'}}
  %0 = pipe.image_folder %root : <!pipe.record<size: i64>>
  return
}

// -----

func.func @f(%in: !pipe.dataset<ui8>) {
  // expected-error @+1 {{expects body arguments ('!pipe.key', 'i8'), but has ('i8')}}
  %0 = pipe.map %in : <ui8> -> <ui8> {
  ^bb0(%x: i8):
    pipe.yield %x : i8
  }
  return
}

// -----

func.func @f(%in: !pipe.dataset<i64>) {
  // expected-error @+1 {{expects yielded values ('f32'), but has ('i64')}}
  %0 = pipe.map %in : <i64> -> <f32> {
  ^bb0(%key: !pipe.key, %x: i64):
    pipe.yield %x : i64
  }
  return
}

// -----

func.func @f(%in: !pipe.dataset<i64, 3>) {
  // expected-error @+1 {{must keep its input's length}}
  %0 = pipe.map %in : <i64, 3> -> <i64, 4> {
  ^bb0(%key: !pipe.key, %x: i64):
    pipe.yield %x : i64
  }
  return
}

// -----

func.func @f(%in: !pipe.dataset<i64>, %n: i64) {
  // expected-error @+1 {{has a static first extent, though its last batch may be short}}
  %0 = pipe.batch %in size %n : <i64> -> <tensor<4xi64>>
  return
}

// -----

func.func @f(%in: !pipe.dataset<i64>, %n: i64) {
  // expected-error @+1 {{expects rows ('i64'), but has ('f32')}}
  %0 = pipe.batch %in size %n : <i64> -> <tensor<?xf32>>
  return
}

// -----

func.func @f(%in: !pipe.dataset<i64>) {
  // expected-error @+1 {{expects fields ('i64', 'i64'), but has ('i64')}}
  %0 = pipe.zip %in, %in : !pipe.dataset<i64>, !pipe.dataset<i64> -> <i64>
  return
}

// -----

func.func @f(%x: i64, %ok: i1) {
  // expected-error @+1 {{has 1 details for a message that takes 2}}
  %0 = pipe.require %x if %ok else "{} and {}"(%x) : i64
  return
}

// -----

func.func @f(%data: !pipe.string) {
  // expected-error @+1 {{can infer only one extent}}
  %0 = pipe.decode_raw %data : tensor<?x?xi8>
  return
}

// -----

func.func @f(%data: !pipe.string, %n: index) {
  // expected-error @+1 {{expects a window of y, x, height and width}}
  %0 = pipe.decode_image %data window(%n, %n) : tensor<?x?x3xi8>
  return
}

// -----

func.func @f(%data: !pipe.string) {
  // expected-error @+1 {{expects 1 to 4 channels}}
  %0 = pipe.decode_image %data : tensor<?x?x5xi8>
  return
}

// -----

func.func @f(%image: tensor<?x?x3xi8>, %n: index) {
  // expected-error @+1 {{must keep the number of channels}}
  %0 = pipe.resize bilinear %image to %n, %n : tensor<?x?x3xi8> -> tensor<?x?x1xi8>
  return
}
