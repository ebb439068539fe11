# A web server, which may read the site but not change it.
accounts:
  system_users:
    - name: www

bind_mounts:
  - {source: /var/lib/site, mountpoint: /srv/www, options: [ro], group: www, mode: 0750}

storage:
  files:
    - path: /etc/motd.d/role
      contents:
        inline: |
          Production web server
