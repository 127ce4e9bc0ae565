package service

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"chock/internal/base/text"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
)

// openContainer builds the sandbox of a service that has an image, and puts it on the session's network.
func (in *instance) openContainer(ctx context.Context, once shared) error {
	host := in.group.host
	hosts := fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s host.docker.internal\n%s",
		sessionAddress(), in.group.hosts(sessionAddress()))
	mounts := slices.Concat(sandbox.Kernel(), []sandbox.Mount{
		overlay(in.Image.Root, "/"),
		{Kind: sandbox.ReadOnly, Source: "/sys", Target: "/sys"},
		{Kind: sandbox.Text, Target: "/etc/hosts", Content: []byte(hosts)},
		{Kind: sandbox.Text, Target: "/etc/hostname", Content: []byte(in.Name + "\n")},
	})
	for _, v := range in.Volumes {
		more, err := in.mountsFor(ctx, v, once)
		if err != nil {
			return fmt.Errorf("its volume at %s cannot be made: %w", v.Target, err)
		}
		mounts = append(mounts, more...)
	}
	for i, m := range mounts {
		mounts[i].Target = path.Join(sandbox.ContainerRoot, m.Target)
		if m.Kind == sandbox.CopyOnWrite {
			mounts[i].Layer = in.group.path("layers", in.Name, strconv.Itoa(i))
		}
	}
	spec := sandbox.Spec{
		Mounts:           slices.Concat(sandbox.Kernel(), toolchain.System(), mounts),
		Limits:           host.Box.Limits(),
		WriteExecuteRule: host.WriteExecuteRule,
		Container:        &sandbox.Container{UID: in.User.UID, GID: in.User.GID, Hostname: in.Name},
	}
	box, err := sandbox.OpenContainer(spec, host.Lock)
	if err != nil {
		return err
	}
	in.box = box
	err = once.bridged()
	if err == nil {
		err = host.Box.Join(box, in.address.As4())
	}
	if err != nil {
		return fmt.Errorf("it cannot join the network: %w; the kernel needs its bridge and veth modules", err)
	}
	return nil
}

// overlay shows a folder, and keeps the changes. It never syncs them to disk, which makes a database much faster.
func overlay(source, target string) sandbox.Mount {
	return sandbox.Mount{Kind: sandbox.CopyOnWrite, Source: source, Target: target, Vital: true}
}

func (in *instance) mountsFor(ctx context.Context, v Volume, once shared) ([]sandbox.Mount, error) {
	// A tmpfs would be the service's own, and its health check must see the socket there.
	empty := []sandbox.Mount{overlay(in.group.path("empty"), v.Target)}
	inImage := filepath.Join(in.Image.Root, v.Target)
	isShared := in.group.shares(v)
	switch {
	case v.Kind == Literal:
		return []sandbox.Mount{{Kind: sandbox.Text, Target: v.Target, Content: []byte(v.Source)}}, nil
	case v.Kind == Empty:
		return empty, nil
	case v.Kind == Named && !isShared:
		if _, err := os.Lstat(inImage); err != nil && !in.isInCopy(v.Target) {
			return empty, nil
		}
		return nil, nil // the root takes writes
	case v.Kind == Copied:
		if err := once.checkedOut(); err != nil {
			return nil, err
		}
	}
	made := once.volumes.make(ctx, v, inImage)
	switch {
	case made.err != nil:
		return nil, made.err
	case made.missing && v.IsFile:
		in.report("goes without " + v.Source + ", which the agent's copy lacks; name it under .workspace.binds")
		return nil, nil
	case made.missing:
		fmt.Fprintf(in.log, "chock: %s starts empty, as the agent's copy has no %s\n", v.Target, v.Source)
	}
	m := sandbox.Mount{Kind: sandbox.Writable, Source: made.path, Target: v.Target}
	if v.ReadOnly {
		m.Kind = sandbox.ReadOnly
	} else if made.isDir && !isShared {
		m = overlay(made.path, v.Target)
	}
	return []sandbox.Mount{m}, nil
}

// isInCopy reports whether a path lies in a copy of the project's files, which then provides it.
func (in *instance) isInCopy(target string) bool {
	return slices.ContainsFunc(in.Volumes,
		func(v Volume) bool { return v.Kind == Copied && text.Within(target, v.Target) })
}

// shares reports whether a volume's source is mounted more than once.
func (g *Group) shares(v Volume) bool {
	uses := 0
	for _, in := range g.instances {
		for _, other := range in.Volumes {
			if other.Kind == v.Kind && other.Source == v.Source {
				uses++
			}
		}
	}
	return v.Source != "" && uses > 1
}
