package coreos

import (
	"fmt"
	"testing"

	"github.com/coreos/butane/config"
	"github.com/coreos/butane/config/common"

	"github.com/fcos-prep/fcos-prep/internal/finding"
	"github.com/fcos-prep/fcos-prep/internal/syntax/yamldoc"
)

func TestTheTypedInputIsTakenAndGivesButanesBytes(t *testing.T) {
	const sections = `
passwd: {users: [{name: core, uid: 1000, ssh_authorized_keys: ["<&> é"]}]}
storage: {files: [{path: /etc/a, mode: 0640, overwrite: true, contents: {inline: "a\u2028"}}]}
systemd: {units: [{name: a.service, enabled: false, contents: "[Unit]\n"}]}
`
	for variant, versions := range map[string][]string{
		"fcos":    {"1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.5.0", "1.6.0", "1.7.0"},
		"flatcar": {"1.0.0", "1.1.0"},
	} {
		for _, version := range versions {
			text := fmt.Appendf(nil, "variant: %s\nversion: %s%s", variant, version, sections)
			translate := direct(yamldoc.Parse("", text, new(finding.List)).Root)
			if translate == nil {
				t.Fatalf("%s %s goes to Butane as text", variant, version)
			}
			got, _, err := translate(common.TranslateOptions{})
			want, _, butaneErr := config.TranslateBytes(text, common.TranslateBytesOptions{})
			if err != nil || butaneErr != nil || string(got) != string(want) {
				t.Errorf("%s %s gives %s, %v; Butane gives %s, %v", variant, version, got, err, want, butaneErr)
			}
		}
	}
}
