package oracle

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/keys"
)

func sshd(d dice) Sample {
	keyword, values, _ := strings.Cut(d.of(
		`PasswordAuthentication=yes|no|No|false|"no"|no # why|no yes|`,
		`PermitRootLogin=no|prohibit-password|without-password|never`,
		`Port=22|2222|0|70000|ssh|22 23|two`, `MaxAuthTries=3|three|-1`, `AllowUsers=a b|`,
		`AllowTcpForwarding=local|all|some`,
		`ClientAliveInterval=60|5m`, `AddressFamily=inet|ipv4`, `Protocol=2`, `ChallengeResponseAuthentication=no|off`,
		`StrictHostKeyChecking=no`, `PermitTunnel=ethernet|no`, `Compression=delayed|yes|zlib`,
	), "=")
	if d.oneIn(4) {
		keyword, values = d.of(slices.Concat(keys.Of("sshd").Keys("global"), keys.Of("sshd").Keys("match"))...),
			"yes|no"
	}
	return file("/etc/ssh/sshd_config.d/10-sample.conf", d.pick(`|||Match User a|Match User a`+"\nMatch all"),
		d.of(d.slip(8, keyword), strings.ToLower(keyword))+d.pick(" | |=|\t| = ")+d.pick(values))
}

func authorizedKey(d dice) Sample {
	const blob = "AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	cut := 44 + d.IntN(20)
	line := d.pick(`||no-pty |command="echo a",no-pty `) + d.mostly(5, `ssh-ed25519 `,
		`|sh-ed25519 |ssh-rsa |ed25519 `) +
		d.mostly(5, blob, blob[:cut]+"|"+blob[:cut]+" "+blob[cut:]+"|"+blob+"A") + d.pick(`| a@example.com| two words`)
	sample := file("/var/lib/sample.pub", line)
	sample.Spec = "passwd: {users: [{name: core, ssh_authorized_keys: [" + strconv.Quote(line) + "]}]}\n"
	return sample
}

func sudoers(d dice) Sample {
	return file("/etc/sudoers.d/sample", d.pick(`|Defaults:ann !requiretty|Cmnd_Alias TOOLS = /bin/a, \`+"\n /bin/b"),
		d.mostly(12, `ann|%wheel|ann, bob|%domain\ admins|"%two words"|ALL, !bob|%#10`, `|ann bob`)+" "+d.mostly(12,
			`ALL|host|a, b|192.0.2.0/24`, ``)+
			d.mostly(15, `=| = `, ` |:`)+d.mostly(12, `(ALL) |(ALL:ALL)|(root, ann) ||(:wheel) |() `, `(ALL |ALL) `)+
			d.mostly(6, `|NOPASSWD: |NOPASSWD:|NOPASSWD:SETENV: |NOPASSWD : |CWD=* `,
				`NOPASSWD |NOPASSWORD: |nopasswd: |NOPASSWD; `)+
			d.mostly(6, `ALL|/bin/a|/bin/a b, /bin/c|/usr/bin/|sudoedit /etc/a|ALL, !/bin/su|/bin/a ""|/bin/a * # `+
				`why|^/bin/a.*$`, `|all|systemctl restart a|./a`))
}

// script puts whole constructs together, and then may lose or change a word.
func script(d dice) Sample {
	var statement func(depth int) string
	statement = func(depth int) string {
		simple := d.pick(`echo "a $b"|a=$(ls ¦ wc -l)|x=(1 2)|echo ${a:-b} ${a//b/c} $((1 + 2))|[[ $a == b* ]]|echo ` +
			`'it'\''s'|` +
			`a && b ¦¦ c|echo ` + "`date`" +
			`|cat < <(ls)|(( n++ ))|echo {a,b} >/dev/null 2>&1|declare -A m=([a]=1)|sleep 1 & wait`)
		if depth == 0 {
			return simple
		}
		return strings.ReplaceAll(d.of(
			simple, "if [ -e a ] ; then\n@\nelse\n@\nfi", "for a in b c ; do\n@\ndone",
			"while read -r a ; do @ ; done < b",
			"case $a in\nb ) @ ;;\n* ) @ ;;\nesac", "f () {\n@\n}", "( @ )", "cat <<END\nfi \"\nEND\n@",
			"a \\\n  && b\n@",
		), "@", statement(depth-1))
	}
	text := statement(2) + "\n" + statement(1)
	if words := strings.Fields(text); d.oneIn(2) {
		word := d.of(words...)
		text = strings.Replace(text, word, d.of("", "", word[1:], word[:len(word)-1], "done", "fi", word+`"`), 1)
	}
	return file("/var/lib/sample.sh", "#!/bin/bash", text)
}

// fields joins the first few of them.
func (d dice) fields(least int, all ...string) string {
	return strings.Join(all[:least+d.IntN(len(all)-least+1)], d.of(" ", " ", "\t"))
}

func tmpfiles(d dice) Sample {
	return file("/etc/tmpfiles.d/sample.conf", d.fields(2,
		d.mostly(10, `d|d|f|L+|z|D!|w|f+|e|r`, `dir|y|d*|-`), d.mostly(12, `/run/a|"/run/a b"|%t/a`, `run/a|~/a`),
		d.mostly(8, `0755|755|-|~0644|:0700|2775`, `root|0999|rwx|17777`), d.pick(`-|root|0|core`),
		d.pick(`-|root|wheel`),
		d.mostly(6, `-|10d|~1h|0|amAM:1w`, `/var/b|never|1x`), d.pick(`-|/var/b|1`)))
}

func sysusers(d dice) Sample {
	kind := d.mostly(12, `u|u|u|g|m`, `user|x`)
	id := d.mostly(8, `-|900|900:users|-:users|/usr/bin/true`, `"An app"|app|9x`)
	if kind != "u" {
		id = map[string]string{"m": "video"}[kind] + map[string]string{"g": d.pick(`-|901|x`)}[kind]
	}
	return file("/etc/sysusers.d/sample.conf", d.fields(2, kind, d.mostly(10, `app|_app|my-app|App`, `my.app|1app|-`),
		id,
		d.mostly(6, `-|-|"An app"|App`, `An app`), d.mostly(10, `-|-|/var/lib/app`, `app`),
		d.mostly(10, `-|-|/sbin/nologin`, `nologin`)))
}

func modprobe(d dice) Sample {
	command := d.mostly(6, `options|blacklist|install|alias|softdep`, `option|dummy|Blacklist|load`)
	return file("/etc/modprobe.d/sample.conf", d.fields(1, command, d.of("dummy", "\\\n dummy"),
		d.pick(`a=1|/bin/true|pre: a`)))
}

func fstab(d dice) Sample {
	return file("/etc/fstab", d.mostly(8, `tmpfs|//host/a|host:/a|/var/a`, `//host/a b`)+" "+d.fields(2,
		d.mostly(8, `/var/b|/var/b\040c`, `data|/var/b c`), d.pick(`xfs|nfs|none`),
		d.mostly(6, `defaults|nofail,noatime`, `defaults, nofail`), "0", d.pick(`0|2|0 # why`)))
}

// keyfile leaves out what NetworkManager only skips, as nmcli says nothing of that.
func keyfile(d dice) Sample {
	method := d.mostly(6, `auto|manual|manual|disabled|shared`, `static|dhcp|manual # fixed`)
	address := ""
	if !d.oneIn(3) && method != "shared" {
		address = d.pick(`address1|addresses|address`) + "=" +
			d.pick(`192.0.2.5/24|192.0.2.5/24,192.0.2.1|192.0.2.5;24;192.0.2.1;|192.0.2.5`)
	}
	return file("/etc/NetworkManager/system-connections/sample.nmconnection",
		d.mostly(15, `[connection]`, `|[connection] # a|connection`), "id=a", "interface-name=a0",
		d.mostly(8, "type=ethernet|type=802-3-ethernet|type = dummy|[ethernet]", `|type=ethernt|type: ethernet`),
		d.mostly(12, `|# why`, `; why`),
		"[ipv4]", "method="+method, address, "[ipv6]", "method="+d.mostly(10, `auto|ignore|disabled|dhcp`,
			`off|manual`))
}
