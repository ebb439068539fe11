# What every node gets: its name, its address, and a way in.
variant: fcos
version: 1.5.0
expand: true

vars:
  interface: ens3

passwd:
  users:
    - name: core
      ssh_authorized_keys: ${keys}

storage:
  files:
    - path: /etc/hostname
      contents:
        inline: ${node}
    - path: /etc/NetworkManager/system-connections/lan.nmconnection
      mode: 0600
      contents:
        inline: |
          [connection]
          id=lan
          type=ethernet
          interface-name=${interface}
          [ipv4]
          method=manual
          address1=${address}/24,${gateway}
          dns=${gateway};
