package chalk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/chalk/ticket"
	"chock/internal/cli/demo"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted ticket get stuck, be fixed and finish, with no key or network",
		Args:  cobra.NoArgs,
		RunE:  a.does(func([]string) error { return a.demo() }),
	}
}

// stage is a project, a remote and a forge, with lessons and logs apart from the person's own.
type stage struct {
	*app
	dir   string
	model *demo.Model
	// requests gets the body of the one that is opened.
	requests chan string
}

func (a *app) demo() error {
	dir, err := os.MkdirTemp("", "chalk-demo-")
	if err != nil {
		return err
	}
	a.out.Info("This is a demo: a built-in script plays the model, the person and the forge. " +
		"The sandbox, the rubric, git and the logs are real.")
	a.out.Info("It all happens in " + dir)
	s := &stage{a, dir, demo.TicketModel(), make(chan string, 1)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go http.Serve(listener, s) //nolint:errcheck // it ends when the listener closes
	if err := s.build("http://" + listener.Addr().String()); err != nil {
		return fmt.Errorf("the demo's project cannot be made: %w", err)
	}
	if err := s.play(); err != nil {
		return err
	}
	a.out.Show(append([]string{"The pull request says:"}, strings.Split(strings.TrimSpace(<-s.requests), "\n")...))
	a.out.Info("That was a script. See its commits: git -C " + text.ShellWord(filepath.Join(dir, "shop")) +
		" log --oneline --graph --all")
	a.out.Info(`Then, in a project of your own: chock login && chalk init && chalk new TICKET "title"`)
	return nil
}

// ServeHTTP plays a forge that has no request yet.
func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Body string }
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(s.requests) > 0 {
		fmt.Fprint(w, "[]")
		return
	}
	s.requests <- request.Body
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, `{"number":1,"html_url":"https://forge.example/demo/shop/pull/1"}`)
}

func (s *stage) build(forgeURL string) (err error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "CHALK_") || strings.HasPrefix(name, "GIT_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for _, entry := range [][2]string{
		{"CHALK_FORGE", "github"},
		{"CHALK_FORGE_URL", forgeURL},
		{"GITHUB_TOKEN", "demo-token"},
		{"GIT_CONFIG_GLOBAL", os.DevNull},
		{"GIT_CONFIG_NOSYSTEM", "1"},
	} {
		err = errors.Join(err, os.Setenv(entry[0], entry[1]))
	}
	if err != nil { // the person's own settings would apply
		return err
	}
	own := func(name string) string { return filepath.Join(s.dir, name, "chock") }
	s.dirs = config.Dirs{Config: own("config"), State: own("state"), Data: own("data"), Cache: own("cache")}
	shop := filepath.Join(s.dir, "shop")
	if err := demo.Git(s.dir, "init", "--initial-branch=main", "shop"); err != nil {
		return err
	}
	if err := demo.Commit(shop, "Begin the shop", demo.Shop); err != nil {
		return err
	}
	if err := demo.Git(s.dir, "clone", "--bare", "shop", "shop.git"); err != nil {
		return err
	}
	if err := demo.Git(shop, "remote", "add", "origin", shop+".git"); err != nil {
		return err
	}
	return demo.Git(shop, "fetch", "origin")
}

func (s *stage) open(dir string) (*ticket.Repo, error) {
	repo, err := ticket.OpenRepo(s.dirs, dir, s.out)
	if err == nil {
		repo.Models = func(context.Context, config.Operator, provider.Choice) (session.Model, error) {
			return s.model, nil
		}
	}
	return repo, err
}

func (s *stage) types(message string) {
	s.out.Info("")
	s.out.Alert("$ " + message)
}

func (s *stage) play() error {
	repo, err := s.open(filepath.Join(s.dir, "shop"))
	if err != nil {
		return err
	}
	s.types("chalk new " + text.ShellWords([]string{demo.Ticket, demo.Title}))
	worktree, err := repo.New(s.ctx, demo.Ticket, demo.Title)
	if err != nil {
		return err
	}
	s.types("$EDITOR " + ticket.Name(demo.Ticket).Spec() + "\n" + strings.TrimSpace(demo.Spec))
	if err := demo.Commit(worktree, "Write the spec",
		demo.Files{ticket.Name(demo.Ticket).Spec(): demo.Spec}); err != nil {
		return err
	}
	if repo, err = s.open(worktree); err != nil {
		return err
	}
	s.types("chalk run")
	if err := s.expect(repo, ticket.ExitDetention,
		func(t *ticket.LockedTicket) int { return t.Run(s.ctx) }); err != nil {
		return err
	}
	status, err := repo.Status(demo.Ticket)
	if err != nil {
		return err
	}
	s.types("git switch " + status.DetentionBranch +
		" && echo 20 >tax-rate && git add tax-rate && git commit -m 'Add the tax rate'")
	if err := demo.Git(worktree, "switch", status.DetentionBranch); err != nil {
		return err
	}
	if err := demo.Commit(worktree, "Add the tax rate", demo.Fix); err != nil {
		return err
	}
	s.types("chalk office-hours -m " + text.ShellWord(demo.Note))
	if err := s.expect(repo, 0,
		func(t *ticket.LockedTicket) int { return t.OfficeHours(s.ctx, ticket.Note{Text: demo.Note}) }); err != nil {
		return err
	}
	return s.expect(repo, 0, func(t *ticket.LockedTicket) int { return t.Run(s.ctx) })
}

func (s *stage) expect(repo *ticket.Repo, code int, do func(*ticket.LockedTicket) int) error {
	err := s.forTickets().holding(repo, nil, do)
	if errors.Is(err, exit.Code(code)) {
		return nil
	}
	return cmp.Or(context.Cause(s.ctx),
		fmt.Errorf("the demo did not go as scripted (%s); `chalk doctor` may say why", err.Error()))
}
