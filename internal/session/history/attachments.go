package history

import (
	"errors"
	"io/fs"
	"os"

	"chock/internal/sessionlog"
)

// Attachments lists the files beside a log that a replay, a fork or a resume reads.
func Attachments(ref sessionlog.Ref) []string {
	var paths []string
	for _, name := range []string{PacksFile, ImportFile, RefsFile} {
		path := ref.Attachment(name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	return paths
}

// ImportFile is the copy of an imported transcript, beside the log.
const ImportFile = "import"
