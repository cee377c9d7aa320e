package native

// In a checkout, bindings/install provides the library. A release has its own archives in place of this file.

// #cgo pkg-config: promptpress-static
import "C"
