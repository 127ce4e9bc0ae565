package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// PacksFile, beside the log, holds one git pack for each recorded tree.
const PacksFile = "packs"

const maxPack = 64 << 20

// packer is a workspace, or its tracker.
type packer interface {
	Pack(ctx context.Context, now, earlier workspace.State, to io.Writer) error
}

// RecordTree puts a state's new objects on disk, and then fills in its event.
func RecordTree(
	ctx context.Context,
	ws *workspace.Workspace,
	from packer,
	ref sessionlog.Ref,
	now, earlier workspace.State,
	event *sessionlog.WorkspaceTree,
) error {
	if err := ws.Git().Trees.CheckRecordable(ctx, now, earlier); err != nil { // the packs go with every export
		return err
	}
	offset, size, err := storePack(ref, func(out *limitedWriter) error {
		err := from.Pack(ctx, now, earlier, out)
		if err != nil && out.err == nil && earlier != (workspace.State{}) && out.size == 0 {
			err = ws.Git().Trees.Pack(ctx, now, workspace.State{}, out) // the agent may have pruned the earlier objects
		}
		return err
	})
	if err == nil {
		event.Head = now.Head
		event.Tree = now.Tree
		event.PackOffset = offset
		event.PackSize = size
	}
	return err
}

// storePack adds a whole pack to the session's file of them, or nothing.
func storePack(ref sessionlog.Ref, write func(*limitedWriter) error) (offset, size int64, _ error) {
	f, err := os.OpenFile(ref.Attachment(PacksFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	if offset, err = f.Seek(0, io.SeekEnd); err != nil {
		return 0, 0, err
	}
	out := &limitedWriter{to: f}
	err = write(out)
	err = cmp.Or(out.err, err) // git reports a pack that is too large only as a broken pipe
	if err == nil {
		err = f.Sync()
	}
	if err != nil {
		return 0, 0, errors.Join(err, f.Truncate(offset))
	}
	return offset, out.size, nil
}

// limitedWriter passes on at most one pack's worth of bytes.
type limitedWriter struct {
	to   io.Writer
	size int64
	err  error
}

func (c *limitedWriter) Write(p []byte) (n int, _ error) {
	c.size += int64(len(p))
	if c.size > maxPack {
		c.err = fmt.Errorf("the new files take more than %s; have git ignore the large ones", text.Size(maxPack))
	} else if c.err == nil {
		n, c.err = c.to.Write(p)
	}
	return n, c.err
}

// Unpack gives a workspace the objects of recorded trees.
func Unpack(
	ctx context.Context, ws *workspace.Workspace, ref sessionlog.Ref, trees ...sessionlog.WorkspaceTree,
) (err error) {
	for _, t := range trees {
		if t.Error == "" && err == nil {
			err = UnpackWork(ctx, ws, ref, sessionlog.ReturnedWork{PackOffset: t.PackOffset, PackSize: t.PackSize})
		}
	}
	return err
}

func UnpackWork(ctx context.Context, ws *workspace.Workspace, ref sessionlog.Ref, work sessionlog.ReturnedWork) error {
	bundle, err := ReadWork(ref, work)
	if err != nil {
		return err
	}
	if err := ws.Git().Bundler.Receive(ctx, bundle); err != nil {
		return fmt.Errorf("the recorded files in %s are damaged: %w", ref.Attachment(PacksFile), err)
	}
	return nil
}

func StoreWork(ref sessionlog.Ref, bundle workspace.CommitBundle) (work sessionlog.ReturnedWork, err error) {
	work.Refs = bundle.Refs
	if err := storeLFS(ref, bundle.LFS); err != nil {
		return work, err
	}
	work.PackOffset, work.PackSize, err = storePack(ref, func(out *limitedWriter) error {
		_, err := io.WriteString(out, bundle.Pack)
		return err
	})
	return work, err
}

func ReadWork(ref sessionlog.Ref, work sessionlog.ReturnedWork) (workspace.CommitBundle, error) {
	f, _, err := text.Open(ref.Attachment(PacksFile))
	if err != nil {
		return workspace.CommitBundle{}, fmt.Errorf("the recorded files cannot be read: %w", err)
	}
	defer f.Close()
	pack := make([]byte, min(max(work.PackSize, 0), maxPack))
	if _, err = f.ReadAt(pack, work.PackOffset); err != nil {
		return workspace.CommitBundle{}, fmt.Errorf("the recorded files in %s are damaged: %w", f.Name(), err)
	}
	return workspace.CommitBundle{Refs: work.Refs, Pack: string(pack)}, nil
}

// lfsFile, beside the log, holds the large files of the work that a session gave or got.
// It is a series of tar archives, since a pack has only the pointers.
const lfsFile = "lfs"

func storeLFS(ref sessionlog.Ref, archive string) error {
	if archive == "" {
		return nil
	}
	earlier, err := ReadLFS(ref)
	if err != nil || strings.Contains(earlier, archive) {
		return err
	}
	return fsutil.WritePrivate(ref.Attachment(lfsFile), earlier+archive)
}

func ReadLFS(ref sessionlog.Ref) (string, error) {
	data, err := os.ReadFile(ref.Attachment(lfsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

// UnpackLFS gives a workspace the large files that were stored beside a session's log.
func UnpackLFS(ctx context.Context, ws *workspace.Workspace, ref sessionlog.Ref) error {
	archives, err := ReadLFS(ref)
	if err != nil {
		return err
	}
	return ws.Git().Bundler.ReceiveLFS(ctx, archives)
}

func StateOf(t sessionlog.WorkspaceTree) workspace.State {
	return workspace.State{Head: t.Head, Tree: t.Tree}
}
