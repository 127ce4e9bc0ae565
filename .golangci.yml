version: "2"
linters:
  disable:
    - govet # CI runs go vet as its own step
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Deferred clean-up of what was only read, or is temporary.
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (*os.Root).Close
        - (*github.com/gofrs/flock.Flock).Close
        - (net.Listener).Close
        - (*net.UnixListener).Close
        - (*io.PipeReader).Close
        - (net.Conn).Close
        - (*net.conn).Close
        - (*chock/internal/sessionlog.Writer).Close
        - golang.org/x/sys/unix.Close
        - syscall.Close
        - os.Remove
        - os.RemoveAll
        - chock/internal/workspace.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      ignore-rules:
        - substituters
    gocyclo:
      min-complexity: 22
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
