package sandbox

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	Enter(func(_ io.Reader, out io.Writer) error {
		content, err := os.ReadFile("/shown/secret")
		_, _ = out.Write(content)
		return err
	})
	os.Exit(m.Run())
}

func TestWhatWasToBeHiddenMayHaveGone(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/secret", []byte("key"), 0o644); err != nil {
		t.Fatal(err)
	}
	shown := append(Kernel(), Mount{Kind: ReadOnly, Source: dir, Target: "/shown"},
		Mount{Kind: EmptyDir, Target: "/shown/gone/folder"}, Mount{Kind: EmptyFile, Target: "/shown/gone.key"})
	for want, mounts := range map[string][]Mount{
		"key": shown,
		"":    append(shown, Mount{Kind: EmptyFile, Target: "/shown/secret"}),
	} {
		box, err := Open(Spec{Mounts: mounts}, nil)
		if err != nil {
			t.Fatal(err)
		}
		var read strings.Builder
		_, err = box.Run(t.Context(), Command{Dir: "/", Stdout: &read})
		box.Close()
		if err != nil || read.String() != want {
			t.Errorf("read %q, want %q: %v", read.String(), want, err)
		}
	}
}
