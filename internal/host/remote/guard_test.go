package remote

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/emit"
	"github.com/fcos-prep/fcos-prep/internal/host"
)

// checkSettled gives the guard a moment, and then wants a config, no open run and no trace of the guard.
func (w *world) checkSettled(t *testing.T, config string) {
	t.Helper()
	time.Sleep(3 * time.Second)
	left := slices.DeleteFunc(w.names(), func(name string) bool { return name == ownBinary || name == statusFile })
	w.with(func() {
		if w.config != config || w.lastConfirmed != config || w.guard != nil || len(left) > 0 {
			t.Errorf("the node has %q over %q, want %q; the guard runs: %v; left: %v",
				w.config, w.lastConfirmed, config, w.guard != nil, left)
		}
		if n := len(w.commands); n > 0 && !slices.Contains(w.commands[max(n-2, 0):], "systemctl daemon-reload") {
			t.Errorf("systemd is not told of the guard's end: %q", w.commands)
		}
	})
}

func (o outcome) mustSucceed(t *testing.T, report, steps string) {
	t.Helper()
	if o.err != nil || o.report != report || o.steps != steps {
		t.Errorf("the client has seen %+v", o)
	}
}

func (o outcome) mustFail(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if o.err == nil || !strings.Contains(o.err.Error(), part) || o.report != "" {
			t.Errorf("the client has seen %+v, want an error with %q", o, part)
		}
	}
}

const allSteps = "first second third "

func TestANewConnectionConfirmsARunThatOutlastsTheTimeout(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.apply("new").mustSucceed(t, "changed", allSteps)
		last := w.calls[len(w.calls)-1]
		if len(w.calls) != 2 || w.calls[0].IsFresh || !last.IsFresh || last.ConnectWithin != 15*time.Second {
			t.Errorf("the calls are %+v", w.calls)
		}
		w.checkSettled(t, "new")
		for range 2 {
			guard := w.newProcess().agent().newGuard()
			if answer, err := guard.confirm(guard.status().Ticket); err != nil || answer.Fate != confirmed {
				t.Errorf("asked again, the node says %+v (%v)", answer, err)
			}
		}
	})
}

func TestARunThatChangesNothingHasNoGuard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.apply("old").mustSucceed(t, "unchanged", "")
		if len(w.calls) != 1 || len(w.commands) > 0 || len(w.names()) != 1 {
			t.Errorf("calls %v, commands %v, files %v", w.calls, w.commands, w.names())
		}
	})
}

func TestALockOutIsUndoneAtTheDeadline(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		deadline := time.Now().Add(runTakes + time.Minute)
		w.apply("lockout").mustFail(t, "has undone the run", "within 1m0s", "Permission denied")
		if time.Since(deadline) > 5*time.Second || len(w.calls) > 12 {
			t.Errorf("the client knows %v after the deadline, from %d calls", time.Since(deadline), len(w.calls))
		}
		w.checkSettled(t, "old")
		if late := w.undoneAt.Sub(deadline); late < 0 || late > 2*time.Second {
			t.Errorf("the run is undone %v after the deadline", late)
		}
		if w.hasRun("reboot") {
			t.Error("the node reboots")
		}
	})
}

func TestARunOutlivesItsConnection(t *testing.T) {
	for name, mishap := range map[string]func(*link){
		"cut": func(l *link) { l.cut() }, "stalled": func(l *link) { l.stall() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				started := time.Now()
				time.AfterFunc(5*time.Second, func() { mishap(w.firstLink()) })
				w.apply("new").mustSucceed(t, "changed", allSteps)
				if took := time.Since(started); took > runTakes+time.Second {
					t.Errorf("the run has taken %v", took)
				}
				w.checkSettled(t, "new")
			})
		})
	}
}

func TestAKilledRunIsUndoneAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		time.AfterFunc(5*time.Second, func() { w.firstLink().process.kill() })
		started := time.Now()
		w.apply("new").mustFail(t, "has undone the run", "stopped before its end")
		if took := time.Since(started); took > 10*time.Second {
			t.Errorf("the undo has taken %v", took)
		}
		w.checkSettled(t, "old")
	})
}

func TestARunWhoseClientHasGoneIsUndone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.abandon("new").mustFail(t, "interrupted")
		if time.Sleep(55 * time.Second); w.has() != "new" {
			t.Error("the run is undone before its deadline")
		}
		time.Sleep(5 * time.Second)
		w.checkSettled(t, "old")
	})
}

func TestARebootBeforeTheConfirmationUndoesTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		config                    string
		bootTakes, undoneAfter    time.Duration
		isEmergency, rebootsAgain bool
		isSecondBoot              bool
	}{
		"once the boot has ended":          {config: "new", bootTakes: 20 * time.Second, undoneAfter: 20 * time.Second},
		"also if it never ends":            {config: "new", bootTakes: time.Hour, undoneAfter: bootLimit},
		"at once if a boot was cut short":  {config: "new", bootTakes: time.Hour, isSecondBoot: true},
		"with a reboot in emergency mode":  {config: "new", isEmergency: true, rebootsAgain: true},
		"with a reboot for a boot's files": {config: "network", rebootsAgain: true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.bootTakes = c.bootTakes
				w.isEmergency = c.isEmergency
				w.abandon(c.config)
				w.reboot()
				if c.isSecondBoot {
					time.Sleep(5 * time.Second)
					w.reboot()
				}
				time.Sleep(c.undoneAfter)
				w.checkSettled(t, "old")
				if after := w.undoneAt.Sub(w.booted); after < c.undoneAfter || w.hasRun("reboot") != c.rebootsAgain {
					t.Errorf("it is undone after %v, with the commands %q", after, w.commands)
				}
			})
		})
	}
}

func TestANetworkFileNeedsNoRebootIfNoBootHasReadIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.abandon("network")
		time.Sleep(time.Minute)
		if w.checkSettled(t, "old"); w.hasRun("reboot") {
			t.Error("the node reboots")
		}
	})
}

func TestTheClientLearnsOfAReboot(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		time.AfterFunc(runTakes+5*time.Second, w.reboot)
		w.apply("lockout").mustFail(t, "has undone the run", "rebooted before the confirmation")
	})
}

func TestAFailedUndoIsTriedAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.undoFailures = 2
		deadline := time.Now().Add(runTakes + time.Minute)
		seen := w.apply("lockout")
		seen.mustFail(t, "has undone the run")
		w.checkSettled(t, "old")
		if late := w.undoneAt.Sub(deadline); late < 3*firstRetry || strings.Contains(seen.err.Error(), "busy") {
			t.Errorf("the third attempt ends %v after the deadline: %v", late, seen.err)
		}
	})
}

func TestTheClientDoesNotWaitForEver(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.undoFailures = 1000
		started := time.Now()
		w.apply("lockout").mustFail(t, "out of reach", "Permission denied")
		if over := time.Since(started) - runTakes - time.Minute - patience; over < 0 || over > 2*longestPause {
			t.Errorf("it gives up %v after its patience has ended", over)
		}
	})
	inWorld(t, func(t *testing.T, w *world) {
		w.undoFailures = 1000
		time.AfterFunc(5*time.Second, func() { w.firstLink().process.kill() })
		w.apply("new").mustFail(t, "keeps trying", "the disk is busy")
	})
}

func TestAFailedRunNeedsNoConfirmation(t *testing.T) {
	for config, want := range map[string]string{"failing": "a service is down", "failing to undo": "keeps trying"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.apply(config).mustFail(t, want)
			if w.checkSettled(t, "old"); len(w.calls) != 1 {
				t.Errorf("there are %d calls", len(w.calls))
			}
		})
		inWorld(t, func(t *testing.T, w *world) {
			time.AfterFunc(5*time.Second, func() { w.firstLink().cut() })
			w.apply(config).mustFail(t, "has undone the run, because it failed: a service is down")
		})
	}
}

func TestALocalRunEndsTheGuard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		time.AfterFunc(runTakes+5*time.Second, func() {
			w.with(func() { w.config, w.lastConfirmed = "local", "local" })
		})
		w.apply("lockout").mustFail(t, "another apply or a rollback")
		w.checkSettled(t, "local")
	})
}

func TestALaterRunTakesAnOpenOneOver(t *testing.T) {
	for config, report := range map[string]string{"new": "unchanged", "newer": "changed"} {
		inWorld(t, func(t *testing.T, w *world) {
			w.abandon("new")
			first := w.newProcess().agent().newGuard()
			ticket := first.status().Ticket
			if seen := w.apply(config); seen.err != nil || seen.report != report {
				t.Errorf("the client has seen %+v", seen)
			}
			w.checkSettled(t, config)
			answer, err := first.confirm(ticket)
			if err != nil || !strings.Contains(answer.describe(nil).Error(), "another run has taken its place") {
				t.Errorf("the first client learns %+v (%v)", answer, err)
			}
		})
	}
}

func TestALateConfirmationIsRefusedAndStartsAStoppedGuard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.abandon("new")
		w.with(func() { w.systemctl([]string{"systemctl", "stop", string(guardUnit)}) })
		time.Sleep(time.Hour)
		guard := w.newProcess().agent().newGuard()
		if answer, err := guard.confirm(guard.status().Ticket); err != nil || answer.Fate != undoing {
			t.Errorf("the node says %+v (%v)", answer, err)
		}
		w.checkSettled(t, "old")
	})
}

func TestNothingChangesWithoutAGuard(t *testing.T) {
	for _, place := range append(guardLinks(), countdownFile, statusFile, guardBinary, guardUnit.File(), "restart") {
		inWorld(t, func(t *testing.T, w *world) {
			w.refuses = func(operation host.Operation) bool {
				put, _ := operation.(host.Put)
				run, _ := operation.(host.Run)
				return put.Path == place || slices.Contains(run.Command, place)
			}
			w.apply("new").mustFail(t, "cannot set up the undo", "no space left")
			w.checkSettled(t, "old")
		})
	}
}

func TestNothingChangesIfTheGuardDoesNotStart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.files[readyFile] = "" // from an earlier guard
		w.refuses = func(operation host.Operation) bool {
			put, _ := operation.(host.Put)
			return put.Path == readyFile
		}
		w.apply("new").mustFail(t, "cannot set up the undo", "does not start")
		w.checkSettled(t, "old")
	})
}

func TestAFullDiskOrADamagedStatusPreventsNoUndo(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.abandon("new")
		w.with(func() {
			w.files[statusFile] = "{"
			w.refuses = func(operation host.Operation) bool { _, isPut := operation.(host.Put); return isPut }
		})
		if time.Sleep(30 * time.Second); w.has() != "new" {
			t.Error("the run is undone before its deadline")
		}
		time.Sleep(30 * time.Second)
		w.checkSettled(t, "old")
	})
}

func TestAGuardThatIsKilledAfterItsUndoStillTellsOfIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		guard := w.newProcess().agent().newGuard()
		if got := guard.judge(status{Fate: undoing, IsUnderWay: true}, false).Fate; got != undone {
			t.Errorf("after an attempt, the run is %s", got)
		}
		if got := guard.judge(status{Fate: undoing}, false).Fate; got != overtaken {
			t.Errorf("without an attempt, the run is %s", got)
		}
	})
}

func TestOtherBinariesGoButNotTheGuards(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, name := range []string{binaryPrefix + "older", partialPrefix + "7", partialPrefix + "8", "guard"} {
			w.files[binaryDirectory+"/"+name] = "binary"
		}
		w.files["/proc/8"] = ""
		w.apply("old").mustSucceed(t, "unchanged", "")
		if got := strings.Join(w.newProcess().List(binaryDirectory), " "); got != "fcos-prep-own guard partial-8" {
			t.Errorf("the node keeps %s", got)
		}
	})
}

func TestAnotherReleaseIsRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		client := clientFor(w.dial)
		client.Version = "v2"
		w.applyWith(t.Context(), client, "new").mustFail(t, "--guest-binary is fcos-prep v1, but this is v2")
		w.checkSettled(t, "old")
	})
}

func TestTheGuardPassesForNoGeneratedFile(t *testing.T) {
	if ignition.IsGenerated(guardText) || emit.TagOf(guardUnit.File()) != "" {
		t.Error("verify and --prune would take it for fcos-prep's")
	}
}
