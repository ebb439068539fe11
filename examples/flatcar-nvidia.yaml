# A Flatcar node with NVIDIA cards that only members of video may use.
variant: flatcar
version: 1.1.0

bind_mounts:
  - source: /var/lib/models
    mountpoint: /srv/models
    options: [ro, nosuid, nodev]
    required_by: [docker.service]

gpus:
  - vendor: nvidia
    compute: {group: video, mode: 0660}
    users: [core]

accounts:
  promote:
    users: [nobody]
