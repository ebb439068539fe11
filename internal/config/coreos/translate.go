// Package coreos translates Butane, and validates and decodes Ignition. It is the
// only importer of their two libraries, as the first is moving into the second's module.
package coreos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"
	"github.com/coreos/vcontext/report"
	"go.yaml.in/yaml/v3"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

// Options are those of Butane that change the result.
type Options struct {
	FilesDir string
	// Raw asks for bare Ignition where the variant has a wrapper.
	Raw      bool
	Compress bool
	// Debug has Butane log its translations to the process's standard error.
	Debug bool
}

// Translation is a translated config.
type Translation struct {
	// Ignition is compact JSON.
	Ignition []byte
	// MachineConfig wraps Ignition for OpenShift, and is nil otherwise.
	MachineConfig []byte
	// Config is the config alone, without those that it merges.
	Config *ignition.Config

	// parent is set for a config that names others.
	parent *layer
}

// Translate runs Butane on a tree. It returns nil if Butane refuses it.
func Translate(tree *yamldoc.Node, options Options, findings *finding.List) (*Translation, error) {
	if !checkLocalFiles(tree, options.FilesDir, findings) {
		return nil, nil
	}
	translate, text, err := translatorOf(tree, options.Raw)
	if err != nil {
		return nil, err
	}
	made, problems, err := run(translate, options)
	for _, problem := range problems.Entries {
		addHint(addProblem(finding.Butane, problem, tree, findings), problem)
	}
	if err != nil {
		if !problems.IsFatal() {
			reportFailure(err, tree, text, findings)
		}
		return nil, nil
	}
	if made[0] == '{' {
		return Decode(made, tree, options.FilesDir, findings)
	}
	checkName(tree.Get("metadata", "name"), findings)
	bare, err := unwrap(made)
	if err != nil {
		return nil, err
	}
	translation, err := Decode(bare, tree, options.FilesDir, findings)
	if err == nil {
		translation.MachineConfig, err = withWholeNumbers(made)
	}
	return translation, err
}

// isForMachineConfig reports whether Butane wraps a config. It does so for the variants that require metadata.
func isForMachineConfig(tree *yamldoc.Node) bool { return tree.Get("metadata") != nil }

// checkName only warns, as the name may be a placeholder that a later step fills in.
func checkName(name *yamldoc.Node, findings *finding.List) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	if text := name.Text(); len(text) > 253 || strings.Trim(text, letters+"-.") != "" ||
		strings.Trim(text, "-.") != text {
		findings.Add(finding.InvalidValue, name.Pos(), "Kubernetes refuses the name %s", name.Describe()).
			Hint("use lower-case letters, digits, dashes and dots").WarningIf(true)
	}
}

// translatorOf also returns the text that Butane is to read, if it reads any.
func translatorOf(tree *yamldoc.Node, raw bool) (translator, []byte, error) {
	if translate := direct(tree); translate != nil {
		return translate, nil, nil
	}
	text, err := yamldoc.Marshal(tree)
	return func(options common.TranslateOptions) ([]byte, report.Report, error) {
		return config.TranslateBytes(text, common.TranslateBytesOptions{TranslateOptions: options, Raw: raw})
	}, text, err
}

func run(translate translator, options Options) (made []byte, problems report.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the Butane library cannot process this config: %v", cause)
		}
	}()
	return translate(common.TranslateOptions{
		FilesDir: options.FilesDir, NoResourceAutoCompression: !options.Compress, DebugPrintTranslations: options.Debug,
	})
}

// unwrap returns the Ignition config of a MachineConfig that Butane wrote, as JSON.
func unwrap(machineConfig []byte) ([]byte, error) {
	var wrapper struct {
		Spec struct{ Config map[string]any }
	}
	if err := yaml.Unmarshal(machineConfig, &wrapper); err != nil {
		return nil, fmt.Errorf("reading the MachineConfig: %w", err)
	}
	return json.Marshal(wrapper.Spec.Config)
}

// withWholeNumbers mends the numbers from a million on, which Butane writes into a MachineConfig as 2e+06.
// Every number in Ignition is an integer. A text that holds none of those keeps its bytes.
func withWholeNumbers(machineConfig []byte) ([]byte, error) {
	if !bytes.Contains(machineConfig, []byte("e+")) {
		return machineConfig, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal(machineConfig, &root); err != nil {
		return nil, fmt.Errorf("reading the MachineConfig: %w", err)
	}
	// These are what YAML counts as the end of a line.
	lineEnds := regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]|$").FindAllIndex(machineConfig, -1)
	var mended []byte
	done := 0
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for _, child := range node.Content {
			visit(child)
		}
		if number, err := strconv.ParseFloat(node.Value, 64); err == nil && node.Tag == string(yamldoc.Float) {
			end := lineEnds[node.Line-1][0]
			mended = append(mended, machineConfig[done:end-len(node.Value)]...)
			mended = strconv.AppendFloat(mended, number, 'f', 0, 64)
			done = end
		}
	}
	visit(&root)
	return append(mended, machineConfig[done:]...), nil
}

func addHint(draft *finding.Draft, problem report.Entry) {
	switch problem.Message {
	case common.ErrNoFilesDir.Error():
		draft.Hint("name the directory with -d DIR, or files_dir in Terraform")
	case common.ErrNameRequired.Error(), common.ErrRoleRequired.Error():
		draft.Hint("add metadata: {name: 99-worker-NAME, labels: {machineconfiguration.openshift.io/role: worker}}")
	case common.ErrFileAppendSupport.Error(), common.ErrGroupSupport.Error(), common.ErrUserNameSupport.Error():
		draft.Hint("for users and groups, the accounts section works on OpenShift")
	}
	if strings.HasPrefix(strings.ToLower(problem.Message), "unused key") {
		draft.Hint("%s", unusedKeyHint(problem.Context.Path))
	}
}

// reportFailure places an error that comes without a report: a value of the wrong type.
func reportFailure(failure error, tree *yamldoc.Node, text []byte, findings *finding.List) {
	message := failure.Error()
	if unmarshal := new(common.ErrUnmarshal); errors.As(failure, unmarshal) {
		message = unmarshal.Detail
	}
	written := yamldoc.ByLine(tree, text)
	for entry := range strings.Lines(strings.TrimPrefix(message, "yaml: unmarshal errors:\n")) {
		line, problem := yamldoc.SplitLibraryError(entry)
		at := written[line]
		if _, goType, mistyped := strings.Cut(problem, " into "); mistyped && at.Value != nil {
			findings.Add(finding.Butane, at.Value.Pos(), "%s has the wrong type: %s is expected here",
				at.Key.Text(), describeType(goType))
		} else {
			findings.Add(finding.Butane, tree.Pos(), "%s", problem)
		}
	}
}

func describeType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"), strings.HasSuffix(goType, "Headers"):
		return "a list"
	case goType == "int":
		return "a number without quotes"
	case goType == "bool":
		return "true or false"
	case goType == "string", strings.HasSuffix(goType, ".Group"), strings.HasSuffix(goType, "Key"),
		strings.HasSuffix(goType, "Argument"), strings.HasSuffix(goType, ".Device"):
		return "text"
	}
	return "a map of keys"
}
