package secret

import (
	"strings"
	"testing"
)

const pemKey = "-----BEGIN RSA PRIVATE KEY-----\nMARK\n-----END RSA PRIVATE KEY-----"

// Each secret stands between « and ».
var textsWithSecrets = []string{
	// Shapes
	"a «" + pemKey + "» b «$6$MARK$salt» c\n«" + pemKey + "»",
	"http://«u:MARK»@h «" + pemKey[:40] + "»",
	"«-----BEGIN OpenVPN Static key V1-----\nabc\n-----END OpenVPN Static key V1-----»",
	"admin:«{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=»",
	"echo «ghp_0123456789abcdefABCDEF» «AKIAIOSFODNN7EXAMPLE» «K10abc123def456::server:0123»",
	"kubeadm join 10.0.0.1:6443 «abcdef.0123456789abcdef» «eyJhbGciOiJIUzI1NiJ9.e30.abc»",
	// URLs
	"//«u:MARK»@h/share and ftp://«u:M@RK»@h/a@b",
	"https://«u:MA/RK»@h/ //«u:MA/RK»@h/share",
	"https://«u:1/MARK»@h https://«j.d:9M/A@K»@h https://«john.doe:12/ab»@host/c",
	"https://«sometoken»@example.com/a https://«TOKEN:x-oauth-basic»@example.com redis://«:pw»@h",
	"https://h/b?X-Amz-Credential=«a%2Fb»&X-Amz-Expires=60&X-Amz-Signature=«abc»",
	"https://h/b?sv=2022-11-02&sig=«abc»&ref=main https://h/?t=«0123abcd0123abcd0123» https://h/?key=«abc»",
	"metalink=https://h/metalink?repo=nonfree-fedora-$releasever&arch=$basearch&t=«0123abcd0123abcd0123»",
	"https://hooks.slack.com/services/«T00/B00/abcdefgh» https://h/p/«aB3dEfGh1jKlMn0pQrStUvWx»/o",
	"proxy=ann:«pw»@proxy.example:3128",
	"netroot=«iscsi:ann:pw@192.0.2.1::::iqn.a» root=iscsi:«ann:pw»@192.0.2.1::::iqn.a",
	// Settings
	"Environment=DB_PASSWORD=«hunter2» PORT=80",
	`Environment="PGPASSWORD=«a b»" "MODE=c" API_KEY="«d e»" 'TOKEN=«f g»'`,
	"[wifi-security]\nkey-mgmt=wpa-psk\npsk=«correct horse»\nwep-key0=«abc»",
	"PrivateKey = «/Ab+cd=»\r\nPublicKey = Ab+cd0123456=\nPresharedKey = «abc»",
	"export AWS_SECRET_ACCESS_KEY='«abc»'\nKEY=«Abcdef123»\n# password=«old one»",
	"token: «abc def»\nclient-key-data: «abc»\nencrypt: \"«Abcdef123=»\"\nsecret_id: «0123-abcd»",
	"{user: ann, password: «a b», port: 1}",
	"password: |\n  «a: b\n  c»\nuser: ann\ntokens:\n«- Abcdef123»\nnext: 1",
	`{"auths": {"h": {"auth": "«YW5uOnB3»"}}, "apiKey":"«a\"b»","passwordHash": "«x»"}`,
	`inline: "{\"password\": \"«abc»\"}"`,
	"env:\n- name: DB_PASSWORD\n  value: «abc»\n- name: MODE\n  value: d",
	`[{"name":"TOKEN","value":"«abc»"}, {name: PASSWORD, value: «abc»}]`,
	"<user>ann</user><password>«abc»</password>",
	"requirepass «abc»\n  auth_pass «abc»\nmachine h login ann password «abc»",
	"quiet rd.iscsi.password=«abc» systemd.set_credential=«a:b» ro",
	`Environment=PASSWORD="«ab"cd» A=1` + "\npassword: '«it''s so»'\n  TOKEN=«abc» \\\n",
	"password = \"\"\"«\nabc\n»\"\"\"\ndefine('DB_PASSWORD', '«abc»');",
	"wget --header=X-Auth-Token:«abc»",
	"SetCredential=«name:abc»",
	"GPG_PASSPHRASE=«abc»\nGPG_PRIVATE_KEY=«abc»\nLOAD_BALANCER_PASSWORD=«abc»\nIMPORT_TOKEN=«abc»",
	"PUBLIC_API_SECRET=«abc»\nBYPASS_SECRET=«abc»\nDB_PASSWORD_ROOT=«abc»\nDB_PASSWORD=«$UPER5ECRET»",
	"Options=username=ann,password=«abc»",
	// Commands and headers
	"k3s agent --token «abc» --password=«abc» --authkey '«a b»' --debug",
	"agent --token \\\n  «abc» \\\n  --debug",
	"args:\n- --token\n- «abc»\n" + `["--password", "«abc»", "--debug"]`,
	`curl -H "Authorization: «Basic YTpi»" -H 'X-Api-Key:«abc»' -u ann:«abc» https://h`,
	"Authorization: «token abc»\nheader = Bearer «Abcdef123»",
	"podman login -u ann -p «abc» h; mysql -p«abc» db; sshpass -p '«a b»' ssh h",
	`echo "«core:abc»" | chpasswd` + "\nprintf '%s' «abc» | podman login --password-stdin h",
	"nmcli con mod a wifi-sec.psk «abc»",
}

var ordinaryTexts = []string{
	"-----BEGIN CERTIFICATE-----\nA\n", "echo $1 $2$3 \"$@\"",
	"ssh://git@h/a docker://h:5000/a@sha256:0 image:1@sha256:0 mailto:a@b",
	`http://[::1]:80/a@b http://localhost:80/a@b http://10.0.0.1:80/a@b http://h.i:80/@scope/a ["http://h:80/a","u@h"]`,
	"https://h/a?ref=main&version=1.2.3 https://h/0123456789abcdef0123456789abcdef01234567/file",
	"PasswordAuthentication no\nPermitRootLogin prohibit-password\nAuthorizedKeysFile .ssh/authorized_keys",
	"HostKey /etc/ssh/key\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMq a@b\nsk-ssh-ed25519@openssh.com AAAA",
	"ssh_authorized_keys:\n  - ssh-rsa AAAA\npasswd:\n  users:\n    - name: core\npasswd: {users: []}",
	"core ALL=(ALL) NOPASSWD: ALL\npasswd: files sss\npassword required pam_unix.so\npasswd core",
	"KEYMAP=de\nHandlePowerKey=poweroff\ngpgkey=https://h/KEY\nkey: node-role.kubernetes.io/master",
	"TOKEN_FILE=token.txt\nPASSWORD=/run/secrets/db\nLoadCredential=db:/etc/db\nPASS_MAX_DAYS 90",
	`env PASSWORD=$DB_PASSWORD --token ${token} --token "$(cat /etc/t)" -H "Authorization: Bearer $TOKEN"`,
	"Secret=db,type=env,target=PASSWORD\nExecStart=podman run --secret db -p 80:80 --user 1:1 h/auth:1.2 secret:1",
	"PASSWORD_MIN_LENGTH=12\npassword_encryption=md5\nfastcgi_pass=app:9000\nGPG_KEY=0123ABCD4567\nPASSWORD=$pw",
	"podman login --password-stdin h; agent --token --debug; mkdir -p /a",
	"auth:\n  enabled: true\nmax_tokens: 4096\nuse_token: false\npassword_hash: \"*\"\nproxy_pass http://a;",
	"# Set the password\n# token rotation\n[ \"$token\" == a ]",
}

func TestScrubHidesEachSecretAndNothingElse(t *testing.T) {
	unmarked := strings.NewReplacer("«", "", "»", "")
	for _, want := range append(textsWithSecrets, ordinaryTexts...) {
		got := new(Set).Replace(unmarked.Replace(want), func(secret string) string { return "«" + secret + "»" })
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASetHidesOtherUses(t *testing.T) {
	var secrets Set
	secrets.AddOutput([]byte(`
passwd: {users: [{name: ann, password_hash: plainhash}]}
storage:
  files:
    - {path: /etc/one, mode: 0600, contents: {inline: "swordfish\n"}}
    - {path: /etc/agent/token, contents: {inline: "bytheway"}}
    - path: /etc/many
      mode: 0640
      contents: {inline: "[connection]\ntype=ethernet\naddress1=192.0.2.1/24\njoin=Abc%def123\npin=4711"}
systemd:
  units:
    - {name: postgres.service, contents: "Environment=PASSWORD=postgres TOKEN=abcd A=https://u:p%40ssw@h"}`))
	const want = "_ _ _ x_x _ _ _ _ abcde ethernet 192.0.2.1/24 4711 postgres [connection]"
	got := secrets.Scrub("plainhash swordfish bytheway xAbc%def123x Abc%%def123 c3dvcmRmaXNo p@ssw abcd abcde " +
		"ethernet 192.0.2.1/24 4711 postgres [connection]")
	if got = strings.ReplaceAll(got, Hidden, "_"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDetectorRemembersOnlyWhatIsClean(t *testing.T) {
	const word = `"data:,0123456789-abcdefghijklmnopqrstuvwxyz"`
	var detector Detector
	for _, each := range []struct {
		file string
		want bool
	}{
		{`"path": "/etc/a"`, false},
		{`"path": "/etc/a", "mode": 384`, true},
		{`"path": "/etc/token"`, true},
		{`"path": "/etc/token"`, true},
		{`"path": "/etc/a"`, false},
	} {
		output := `{"storage": {"files": [{` + each.file + `, "contents": {"source": ` + word + `}}]}}`
		if got := detector.HoldsSecret([]byte(output)); got != each.want {
			t.Errorf("%s gives %v", output, got)
		}
	}
	if len(detector.clean) != 1 {
		t.Errorf("it remembers %v", detector.clean)
	}
}

func FuzzSpansFollowEachOther(f *testing.F) {
	f.Add("x //a:b@c -----BEGIN PRIVATE KEY-----\n$6$abcd\n-----END PRIVATE KEY----- $y$abcd")
	for _, text := range textsWithSecrets {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, span := range recognisedSecrets(text) {
			if span.start < done || span.end < span.start || span.end > len(text) {
				t.Fatalf("%q has the spans %v", text, recognisedSecrets(text))
			}
			done = span.end
		}
		withoutPiecesOf(text, text, func(string) bool { return false })
	})
}

func TestAKubernetesSecretsKeysMayHaveAnyName(t *testing.T) {
	for _, section := range []string{"data", "stringData"} {
		for _, data := range []string{"{name: swordfish}", "{local: swordfish}", "{source: vault, pin: swordfish}"} {
			var secrets Set
			secrets.AddOutput([]byte("kind: Secret\n" + section + ": " + data))
			if !secrets.FindsIn("swordfish") {
				t.Errorf("%s: %s has no secret", section, data)
			}
		}
	}
}
