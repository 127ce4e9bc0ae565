package export

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"chock/internal/base/fsutil"
)

// errTaken means that another user has a file under the name that a copy needs.
var errTaken = errors.New("another user's file has that name")

// place is a folder that takes copies, with the permissions that they get there. A copy may be read by those who may
// read the folder, whatever the umask. Only its owner may write it, so in a sticky folder nobody else can change it.
type place struct {
	dir string
	// top is the mirror, if dir is a subfolder of it.
	top   string
	group int
	// readers holds the folder's bits for reading and searching, of its group and of others.
	readers fs.FileMode
	// hasACL is set if the folder has a default ACL, which then decides who may read.
	hasACL bool
	sticky bool
}

// mirrorAt looks at a folder. One that no bundle requires counts as shared only if it is setgid or has a default ACL,
// so that a copy in a folder such as /tmp stays private.
func mirrorAt(dir string, required bool) (place, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return place{}, err
	}
	p := place{dir: dir, group: int(ownerOf(info).Gid), sticky: info.Mode()&fs.ModeSticky != 0}
	size, err := unix.Getxattr(dir, "system.posix_acl_default", nil)
	p.hasACL = err == nil && size > 0
	if required || p.hasACL || info.Mode()&fs.ModeSetgid != 0 {
		p.readers = info.Mode() & 0o055
	}
	return p, nil
}

func ownerOf(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t) // every Unix gives that type
	return stat
}

// forAll spreads the owner's bits for reading and searching to the group and to others.
func forAll(own fs.FileMode) fs.FileMode { return own&0o500>>3 | own&0o500>>6 }

// createMode is the mode to create with. Under a default ACL the kernel ignores the umask, and takes the mode as the
// most that any entry may give.
func (p place) createMode(own fs.FileMode) fs.FileMode {
	if p.hasACL {
		return own | forAll(own)
	}
	return own
}

// share gives a new file or subfolder the folder's group and readers.
// It reports no error, since filesystems such as SMB and FAT have no owners to set, and decide access themselves.
func (p place) share(f *os.File, own fs.FileMode) {
	readers := p.readers & forAll(own)
	if readers != 0 || p.hasACL {
		_ = f.Chown(-1, p.group) // only a member of the group may, but a setgid folder has done it already
	}
	if p.hasACL {
		return
	}
	if info, err := f.Stat(); err != nil || int(ownerOf(info).Gid) != p.group {
		readers &= readers<<3 | 0o007 // some other group gets no more than everybody does
	}
	_ = f.Chmod(own | readers)
}

// checkOwn returns errTaken if a name in a sticky folder is another user's.
// Elsewhere an owner proves nothing, and a network filesystem may give every file the same one.
func (p place) checkOwn(path string) error {
	info, err := os.Lstat(path)
	if err == nil && p.sticky && int(ownerOf(info).Uid) != os.Geteuid() {
		return fmt.Errorf("%s: %w", path, errTaken)
	}
	return err
}

// bringIn gives a subfolder an empty file, unless it has one of that name. The file is made at the mirror's top, where
// it gets the mirror's group. The subfolder cannot pass that on, as a chmod from outside a group clears the setgid bit.
func (p place) bringIn(path string) error {
	if p.top == "" {
		return nil
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	made := filepath.Join(p.top, ".new-"+rand.Text())
	f, err := os.OpenFile(made, os.O_WRONLY|os.O_CREATE|os.O_EXCL, p.createMode(0o600))
	if err != nil {
		return err
	}
	defer os.Remove(made)
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(made, path)
}

// descend makes a subfolder the place.
func (p *place) descend(name string) error {
	dir := filepath.Join(p.dir, name)
	err := os.Mkdir(dir, p.createMode(0o700))
	if errors.Is(err, fs.ErrExist) {
		err = p.checkOwn(dir)
	}
	if err != nil {
		return err
	}
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	p.share(f, 0o700)
	fsutil.SyncFolder(p.dir)
	p.top = p.dir
	p.dir = dir
	p.sticky = false // nobody else can write there
	return nil
}
