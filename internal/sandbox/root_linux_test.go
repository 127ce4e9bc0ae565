package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Enter(func(_ io.Reader, out io.Writer) error {
		content, err := os.ReadFile("/shown/secret")
		_, _ = out.Write(content)
		return err
	})
	os.Exit(m.Run())
}

func TestWhatIsToBeHiddenMayGoWhileTheSandboxIsBuilt(t *testing.T) {
	const folders = 60
	for round := range 12 {
		dir := t.TempDir()
		mounts := append(Kernel(), Mount{Kind: ReadOnly, Source: dir, Target: "/shown"})
		for i := range folders {
			conf := fmt.Sprintf("/%02d/conf", i)
			err := errors.Join(os.MkdirAll(dir+conf+"/keys", 0o755), os.WriteFile(dir+conf+"/key", nil, 0o600))
			if err != nil {
				t.Fatal(err)
			}
			mounts = append(mounts, Mount{Kind: EmptyFile, Target: "/shown" + conf + "/key"},
				Mount{Kind: EmptyDir, Target: "/shown" + conf + "/keys"})
		}
		var removing sync.WaitGroup
		removing.Go(func() {
			time.Sleep(time.Duration(round) * time.Millisecond) // so that some round meets each step
			for i := range folders {
				_ = os.RemoveAll(fmt.Sprintf("%s/%02d", dir, i)) // the test's clean-up reports a failure
			}
		})
		box, err := Open(Spec{Mounts: mounts}, nil)
		removing.Wait()
		if err != nil {
			t.Fatal(err)
		}
		box.Close()
	}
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
