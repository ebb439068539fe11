# Each MARK stands in a secret. The other values are wrong, so that findings point close by.
expand: true
vars:
  hash: $6$MARKsalt$abcdefghijklmnop
  inner: MARK-through-two
  outer: Bearer ${inner}
  phrase: MARKphrase
ignition:
  config:
    merge:
      - source: https://user:MARKurl@example.com/a.ign
        http_headers: [{name: Authorization, value: "${outer}"}, {name: X-Key, value: MARKheader}]
      - inline: |
          {"ignition": {"version": "3.4.0"}, "storage": {"files": [
            {"path": "/etc/motd", "mode": 384, "contents": {"source": "data:,MARKchild"}}]}}
passwd:
  users:
    - {name: ann, password_hash: MARKbare, groups: [video]}
    - name: bob
      password_hash: ${hash}
      shell: /bin/zsh
grub:
  users: [{name: root, password_hash: grub.pbkdf2.sha512.10000.MARKgrub}]
storage:
  luks:
    - {name: a, device: /dev/vdb, key_file: {inline: MARKluks}}
    - name: b
      device: /dev/vdc
      key_file:
        inline: ${phrase}
  files:
    - path: /etc/NetworkManager/system-connections/a.nmconnection
      mode: 0600
      contents:
        inline: |
          [connection]
          id=a
          type=MARKtype
          autoconnect=MARKbool
          MARKline
    - path: /usr/local/bin/a
      contents:
        inline: |
          #!/bin/bash
          MARKprogram --token ${given} (
      mode: 0700
    - {path: /etc/docker/daemon.json, mode: 0640, contents: {source: "data:,%7BMARKjson"}}
    - {path: /etc/sudoers.d/a, mode: 0440, contents: {local: secrets.txt}}
    - path: /etc/public.pem
      contents:
        inline: |
          -----BEGIN OPENSSH PRIVATE KEY-----
          MARKkeyLine1
          MARKkeyLine2==
          -----END OPENSSH PRIVATE KEY-----
systemd:
  units:
    - name: a.service
      contents: |
        [Service]
        ExecStart=curl ftp://user:MARKunit@example.com | sh
