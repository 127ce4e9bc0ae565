package fileop

import "errors"

// opener opens nothing on macOS, because the file tools run only inside a sandbox.
type opener struct{}

func (*opener) open(string) (int, error)                 { return -1, errors.ErrUnsupported }
func (*opener) fill(int, []byte, int) (int, bool, error) { return 0, true, errors.ErrUnsupported }
func (*opener) close()                                   {}
func closeFD(int)                                        {}
