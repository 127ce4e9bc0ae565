package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderThatIsGoneIsNamed(t *testing.T) {
	gone := filepath.Join(t.TempDir(), "moved")
	_, err := Repo{Dir: gone}.Run("rev-parse", "HEAD")
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), gone) {
		t.Errorf("the error is %v", err)
	}
}
