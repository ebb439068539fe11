bind_mounts:
  - {source: /var/lib/app, mountpoint: /var/mnt/app, user: app, mode: 0750, options: [ro, exec]}
  - {source: /var/home/core/work, mountpoint: /var/mnt/work, options: [noexec]}
  - {source: /var/lib/old, mountpoint: /var/mnt/old, user: core, options: [nodev]}
gpus:
  - {vendor: nvidia, render: {mode: 0660}, compute: {group: gpu, mode: 0660}}
accounts:
  promote: {users: [nobody]}
  system_groups: [{name: gpu}]
  system_users: [{name: app, home_dir: /var/lib/app-home}]
  memberships: [{user: core, groups: [video]}]
