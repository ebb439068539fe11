# A MachineConfig for GPU workers. It also works on nodes that are running already.
variant: openshift
version: 4.18.0
metadata:
  name: 99-worker-gpu
  labels:
    machineconfiguration.openshift.io/role: worker

bind_mounts:
  - source: /var/lib/models
    mountpoint: /mnt/models
    recursive: true
    options: [ro, noexec]
    containers: true # so that confined pods can read it through a hostPath
    required_by: [kubelet.service]

gpus:
  # The group's id is known only on the node, and reaches the driver from there.
  - vendor: nvidia
    compute: {group: inference, mode: 0660}
    users: [triton]
    containers: true

accounts:
  promote:
    users: [nobody]
  system_groups:
    - name: inference
  system_users:
    - name: triton
      home_dir: /var/lib/triton
