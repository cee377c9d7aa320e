//go:build !(cgo && (linux || darwin) && (amd64 || arm64) && !android && !ios && !promptpress_wasm)

package promptpress

import (
	"promptpress/internal/core"
	"promptpress/internal/wasm"
)

var library core.Library = new(wasm.Library)
