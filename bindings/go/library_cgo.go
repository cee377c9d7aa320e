//go:build cgo && (linux || darwin) && (amd64 || arm64) && !android && !ios && !promptpress_wasm

package promptpress

import (
	"promptpress/internal/core"
	"promptpress/internal/native"
)

var library core.Library = native.Library{}
