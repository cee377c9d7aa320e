//go:build !cgo

package promptpress

// The compiler's error for this line is the message.
const _ int = "promptpress needs cgo: set CGO_ENABLED=1, and have a C compiler"
