package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"text/tabwriter"

	"chock/internal/base/exit"
	"chock/internal/base/text"
)

// OutputFault describes a failed write to stdout.
func OutputFault(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return exit.Signal(syscall.SIGPIPE)
	}
	return fmt.Errorf("the output cannot be written: %w", err)
}

// PrintLine writes to stdout.
func PrintLine(s string) error {
	if _, err := fmt.Println(s); err != nil {
		return OutputFault(err)
	}
	return nil
}

// PrintJSON writes v to stdout, safe for a terminal.
func PrintJSON[T any](v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return PrintLine(text.EscapeJSON(string(data)))
}

// PrintTable lines up rows, of which the first is the heading.
func PrintTable(rows [][]string) error {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = text.Line(cell)
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return errors.Join(w.Flush(), PrintLine(strings.TrimSuffix(out.String(), "\n")))
}
