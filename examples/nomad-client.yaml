# A Nomad client. Its exec driver runs tasks as nobody, and a static binary
# looks for that account in /etc/passwd alone.
accounts:
  promote:
    users: [nobody]
  system_users:
    - name: nomad
      home_dir: /var/lib/nomad
      groups: [docker]
