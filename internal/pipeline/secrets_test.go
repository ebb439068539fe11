package pipeline

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fcos-prep/fcos-prep/internal/config/coreos"
	"github.com/fcos-prep/fcos-prep/internal/input/load"
)

// Each breaks one line, as people do. None makes a secret public, as a changed mode or a lost line would.
var breakages = map[string]func(line string) string{
	"as it is":        func(line string) string { return line },
	"not indented":    func(line string) string { return strings.TrimLeft(line, " ") },
	"indented less":   func(line string) string { return strings.TrimPrefix(line, "  ") },
	"indented more":   func(line string) string { return "  " + line },
	"with a tab":      func(line string) string { return "\t" + line },
	"without a colon": func(line string) string { return strings.Replace(line, ": ", " ", 1) },
	"without a space": func(line string) string { return strings.Replace(line, ": ", ":", 1) },
	"with a quote":    func(line string) string { return strings.Replace(line, ": ", `: "`, 1) },
	"with an alias":   func(line string) string { return strings.Replace(line, ": MARK", ": *MARK", 1) },
	"as a list":       func(line string) string { return strings.Replace(line, ": MARK", ": [MARK", 1) + "]" },
	"twice":           func(line string) string { return line + "\n" + line },
	"misspelt": strings.NewReplacer("password", "pasword", "key_file", "keyfile", "http_h", "http-h", "inline",
		"inlin").Replace,
}

func TestNoFindingShowsASecret(t *testing.T) {
	spec, err := os.ReadFile("testdata/secrets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Options: coreos.Options{FilesDir: "testdata"}}
	options.Inputs = load.Options{Vars: map[string]string{"given": "MARKgiven"}}
	lines, tried, codes := strings.Split(string(spec), "\n")[1:], map[string]bool{}, map[string]bool{}
	for i, line := range lines {
		for name, damage := range breakages {
			broken := strings.Join(slices.Concat(lines[:i], []string{damage(line)}, lines[i+1:]), "\n")
			if tried[broken] {
				continue
			}
			tried[broken] = true
			for _, found := range mustRun(t, options, text(broken)).Findings {
				if codes[string(found.Code)] = true; strings.Contains(jsonText(found), "MARK") {
					t.Errorf("line %q %s: %s", line, name, jsonText(found))
				}
			}
		}
	}
	if len(codes) < 10 {
		t.Errorf("only %v came up", codes)
	}
}

func TestNoFindingShowsASecretOfALaterDocument(t *testing.T) {
	const machineConfig = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: 99-a, labels: {machineconfiguration.openshift.io/role: worker}}
spec:
  config:
    ignition: {version: 3.2.0}
`
	for name, rest := range map[string]string{
		"it is used in the first document": "    storage: {files: [{path: relative/MARKpin123}]}\n" +
			"---\nkind: Secret\ndata: {pin: TUFSS3BpbjEyMw==}\n", // MARKpin123 in base64
		"its line has a syntax error": "---\nkind: Secret\ndata:\n  pin: MARKpin123: x\n",
	} {
		findings := mustRun(t, Options{}, text(machineConfig+rest)).Findings
		if len(findings) == 0 {
			t.Errorf("%s: there is no finding", name)
		}
		for _, found := range findings {
			if strings.Contains(jsonText(found), "MARK") {
				t.Errorf("%s: %s", name, jsonText(found))
			}
		}
	}
}
