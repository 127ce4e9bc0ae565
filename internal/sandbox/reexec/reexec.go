// Package reexec lets a program act as its own sandbox helper. Import it for its effect.
//
// To build a sandbox, the program starts itself again under a special name. This package's init sees that name and
// takes over before main. It has few imports, so it runs before most other packages are initialised.
package reexec

import (
	"chock/internal/base/termrestore"
	"chock/internal/sandbox"
	"chock/internal/sandbox/fileop"
)

func init() {
	sandbox.Enter(fileop.Serve)
	termrestore.Enter()
}
