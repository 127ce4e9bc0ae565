package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// auditSinks are a mirror folder and a real rsyslogd, which a bundle requires.
type auditSinks struct {
	w      *world
	dir    string
	daemon *process
}

// bundleField is what a bundle says to require both.
func (a *auditSinks) bundleField(more string) string {
	return fmt.Sprintf(`.audit = .{ .export_dir = %q, .export_syslog = %q, %s },`, a.mirror(), a.dir+"/log", more)
}

func (a *auditSinks) mirror() string { return a.dir + "/mirror" }

// newSinks returns sinks whose daemon has not been started.
func (w *world) newSinks() *auditSinks {
	w.need("/usr/sbin/rsyslogd")
	a := &auditSinks{w: w, dir: w.inHome("sinks")}
	w.write(a.dir+"/rsyslog.conf", fmt.Sprintf(`module(load="imuxsock" SysSock.Use="off")
input(type="imuxsock" Socket="%s/log" UseSpecialParser="off" ParseHostname="on" RateLimit.Interval="0")
template(name="t" type="string" string="%%structured-data%%%%msg%%\n")
main_queue(queue.timeoutShutdown="60000")
action(type="omfile" file="%[1]s/got" template="t")`, a.dir))
	w.sh("mkdir " + a.mirror())
	return a
}

// up brings back whichever sink is down.
func (a *auditSinks) up() {
	w := a.w
	if w.exists(a.mirror() + ".away") {
		w.check(os.Rename(a.mirror()+".away", a.mirror()))
	}
	if a.daemon == nil {
		a.daemon = w.start(exec.Command("/usr/sbin/rsyslogd", "-n", "-f", a.dir+"/rsyslog.conf", "-i", "NONE"))
		w.await("rsyslog", func() bool {
			info, err := os.Stat(a.dir + "/log")
			return err == nil && info.Mode().Perm() == 0o666
		})
	}
}

// down takes a sink down, and returns the logs that it had by then.
func (a *auditSinks) down(sink string) map[string]string {
	w := a.w
	if sink == "mirror" {
		w.check(os.Rename(a.mirror(), a.mirror()+".away"))
		return w.logsIn(a.mirror() + ".away")
	}
	w.check(a.daemon.cmd.Process.Signal(syscall.SIGTERM))
	a.daemon.wait()
	a.daemon = nil
	return a.inSyslog()
}

// logsIn returns the content of each log in some folders, by its id.
func (w *world) logsIn(pattern string) map[string]string {
	logs := map[string]string{}
	for _, path := range must(filepath.Glob(pattern + "/*" + sessionlog.Ext)) {
		logs[sessionlog.RefAt(path).ID] = w.read(path)
	}
	return logs
}

var syslogPart = regexp.MustCompile(`^\[chock@32473 session="([^"]+)" event="(\d+)" part="(\d+)" parts="(\d+)"\](.*)\n`)

// inSyslog puts each log together from what rsyslogd wrote, as far as it has no hole. A line may have come twice.
func (a *auditSinks) inSyslog() map[string]string {
	data, _ := os.ReadFile(a.dir + "/got") // there is none before the first message
	logs := map[string]string{}
	begun := map[string]string{}
	for message := range strings.Lines(string(data)) {
		m := syslogPart.FindStringSubmatch(message)
		if m == nil || m[2] != strconv.Itoa(strings.Count(logs[m[1]], "\n")) {
			continue
		}
		if m[3] == "1" {
			begun[m[1]] = ""
		}
		begun[m[1]] += m[5]
		if m[3] == m[4] {
			logs[m[1]] += begun[m[1]] + "\n"
		}
	}
	return logs
}

// wantWhole checks that both sinks have every log, and that each is sealed in the mirror. It stops the daemon.
func (a *auditSinks) wantWhole() {
	w := a.w
	w.Helper()
	own := w.logsIn(w.state("sessions/*"))
	for sink, has := range map[string]map[string]string{"mirror": w.logsIn(a.mirror()), "syslog": a.down("syslog")} {
		same(w, "the number of logs in the "+sink, len(has), len(own))
		for id, log := range own {
			same(w, "the "+sink+" has all of "+id, has[id] == log, true)
		}
	}
	for id := range own {
		report := seal.Verify(filepath.Join(a.mirror(), id+sessionlog.Ext), w.inHome(".local/share/chock/seal_key"))
		same(w, "the status of "+id, report.Status, seal.Sealed)
	}
}

// eventsIn returns the events of one kind in some logs, of which a sink may have only the start.
func eventsIn[B sessionlog.Body](logs map[string]string) (bodies []B) {
	for _, log := range logs {
		_, _ = sessionlog.Scan(strings.NewReader(log), func(e sessionlog.Event) { // an empty copy has no events
			if b, ok := e.Body.(B); ok {
				bodies = append(bodies, b)
			}
		})
	}
	return bodies
}
