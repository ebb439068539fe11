# The chroot from which kops's containerized mounter runs mount helpers.
# The items use only the four keys of kops's own BindMount task.
vars:
  home: /home/kubernetes/containerized_mounter

bind_mounts:
  # The helpers must be executable even where /home is not.
  - source: ${home}
    mountpoint: ${home}
    options: [exec]

  # Volumes that a helper mounts in the chroot must reach the kubelet.
  - source: /var/lib/kubelet
    mountpoint: ${home}/rootfs/var/lib/kubelet
    recursive: true
    options: [rshared]

  - source: /proc
    mountpoint: ${home}/rootfs/proc
    options: [ro]

  - source: /dev
    mountpoint: ${home}/rootfs/dev
    options: [ro]

  - source: /etc/resolv.conf
    mountpoint: ${home}/rootfs/etc/resolv.conf
    options: [ro]
