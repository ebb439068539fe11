# A web server on which the site is edited in place. All else is the role's.
include: [../roles/web.yaml]
override: true

bind_mounts:
  - {mountpoint: /srv/www, options: [rw], mode: 0770}

storage:
  files:
    - path: /etc/motd.d/role
      contents:
        inline: |
          Staging web server
