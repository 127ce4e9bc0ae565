package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
)

// These folders of the session's sandbox hold each service's log, and a folder for the data of each command.
const (
	LogsInside = toolchain.Inside + "/services"
	dataInside = toolchain.Inside + "/service-data"
)

// Host is the sandbox that a group serves.
type Host struct {
	Box *sandbox.Sandbox
	// Run runs a command at the project's root, in a view whose changes are dropped.
	// An untrusted one gets nothing of the person's.
	Run func(ctx context.Context, cmd sandbox.Command, trusted bool) (sandbox.Status, error)
	// Ready waits until the project's files are there.
	Ready func(context.Context) error
	// Lock stays open until the last process of the services is gone.
	Lock *os.File
	// Forwarded lists the ports of localhost that lead out of the sandbox.
	Forwarded []int
	// WriteExecuteRule holds the images to that rule.
	WriteExecuteRule bool
	Secrets          *secret.Set
}

// Group is the services of one sandbox.
type Group struct {
	plan Plan
	// dir holds the logs and all data. No other group has it.
	dir       string
	host      Host
	instances []*instance

	starting sync.Once
	// stop is nil until the group has started.
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	problems []Problem
}

// Problem is something that went wrong with a service.
type Problem struct {
	Service string
	// Text is a sentence, and Log is the end of the service's output.
	Text, Log string
}

func (p Problem) String() string {
	if text.Blank(p.Log) {
		return p.Text
	}
	return p.Text + "; its log ends:\n" + strings.TrimSpace(p.Log)
}

// NewGroup describes a group. It creates nothing.
func NewGroup(plan Plan, dir string) *Group {
	g := &Group{plan: plan, dir: dir}
	for i, s := range plan.Services {
		in := &instance{Service: s, group: g, address: sessionAddress()}
		in.settled = make(chan struct{})
		in.ended = make(chan struct{})
		if s.Image != nil {
			in.address = address(2 + i)
		}
		g.instances = append(g.instances, in)
	}
	return g
}

var localhost = netip.MustParseAddr("127.0.0.1")

func address(n int) netip.Addr   { return netip.AddrFrom4([4]byte{10, 213, 0, byte(n)}) }
func sessionAddress() netip.Addr { return address(1) }

func (g *Group) path(parts ...string) string { return filepath.Join(g.dir, filepath.Join(parts...)) }

// Mounts returns what the session's sandbox needs. The logs are read-only there, so the host may write them safely.
func (g *Group) Mounts() []sandbox.Mount {
	return []sandbox.Mount{
		{Kind: sandbox.ReadOnly, Source: g.path("logs"), Target: LogsInside},
		{Kind: sandbox.Writable, Source: g.path("data"), Target: dataInside},
	}
}

// Addresses yields each host name of a service, with the address at which the session's sandbox finds it.
func (g *Group) Addresses() iter.Seq2[string, netip.Addr] {
	return func(yield func(string, netip.Addr) bool) {
		for _, in := range g.instances {
			for _, name := range in.hostNames() {
				if !yield(name, in.addressFrom(localhost)) {
					return
				}
			}
		}
	}
}

// Hosts returns the lines that the session's /etc/hosts needs.
func (g *Group) Hosts() string { return g.hosts(localhost) }

func (g *Group) hosts(session netip.Addr) string {
	var b strings.Builder
	for _, in := range g.instances {
		fmt.Fprintln(&b, in.addressFrom(session), strings.Join(in.hostNames(), " "))
	}
	return b.String()
}

func (in *instance) hostNames() []string { return append([]string{in.Name}, in.Aliases...) }

// addressFrom takes the address at which the caller finds the session's sandbox, since commands run in there.
func (in *instance) addressFrom(session netip.Addr) netip.Addr {
	if in.Image == nil {
		return session
	}
	return in.address
}

// Prepare makes the group's folders afresh. It comes before the session's sandbox is built.
func (g *Group) Prepare() error {
	err := workspace.RemoveAll(g.dir) // a run that was killed leaves its data
	dirs := []string{g.path("logs"), g.path("empty")}
	for _, in := range g.instances {
		dirs = append(dirs, g.path("data", in.Name))
	}
	for _, dir := range dirs {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	return err
}

// Start starts the services in the background, unless it has. They run until Close, or until this process ends.
func (g *Group) Start(host Host) { g.starting.Do(func() { g.start(host) }) }

func (g *Group) start(host Host) {
	g.host = host
	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	prepared := sync.OnceValue(func() error { return host.Ready(ctx) })
	bridged := sync.OnceValue(func() error { return host.Box.MakeBridge(sessionAddress().As4()) })
	volumes := &volumeStore{group: g}
	g.assignPorts()
	for _, in := range g.instances {
		g.running.Go(func() { in.live(ctx, shared{prepared, bridged, volumes}) })
	}
}

// assignPorts gives each port of localhost to the first that wants it. A rule's forward was there before any service.
func (g *Group) assignPorts() {
	taken := map[int]string{}
	for _, port := range g.host.Forwarded {
		taken[port] = "leads out of the sandbox"
	}
	for _, in := range g.instances {
		for _, p := range in.Published {
			if why, isTaken := taken[p.Local]; isTaken {
				g.report(Problem{Service: in.Name,
					Text: fmt.Sprintf("the service %s is not at localhost:%d, which %s", in.Name, p.Local, why)})
				continue
			}
			taken[p.Local] = "belongs to " + in.Name
			in.relayed = append(in.relayed, p)
		}
	}
}

// Settled reports whether Wait would return at once.
func (g *Group) Settled() bool {
	return !slices.ContainsFunc(g.instances, func(in *instance) bool { return !isClosed(in.settled) })
}

// Wait returns once each service is healthy, has ended, or has had its time.
func (g *Group) Wait(ctx context.Context) error {
	for _, in := range g.instances {
		if err := await(ctx, in.settled); err != nil {
			return err
		}
	}
	return nil
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (g *Group) report(p Problem) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.problems = append(g.problems, p)
}

// TakeProblems returns what has gone wrong since it was last called.
func (g *Group) TakeProblems() []Problem {
	g.mu.Lock()
	defer g.mu.Unlock()
	problems := g.problems
	g.problems = nil
	return problems
}

// Close ends the services, and removes their data. It comes before the session's sandbox is closed.
func (g *Group) Close() {
	if g.stop != nil {
		g.stop()
	}
	g.running.Wait()
	_ = workspace.RemoveAll(g.dir) // it goes with the workspace at the latest
}

// Where says where a service answers, as in "db:5432, localhost:15432".
func (s Service) Where() string {
	var places []string
	for _, port := range s.Listens {
		places = append(places, fmt.Sprintf("%s:%d", s.Name, port))
	}
	for _, p := range s.Published {
		places = append(places, fmt.Sprint("localhost:", p.Local))
	}
	return text.ListSome(places)
}

// Describe says in one line what a service is, and where.
func (s Service) Describe() string {
	what := "a command"
	if s.Image != nil {
		what = s.Image.Reference
	}
	line := fmt.Sprintf("%s (%s)", s.Name, what)
	if where := s.Where(); where != "" {
		line += " at " + where
	}
	return text.Line(line)
}
