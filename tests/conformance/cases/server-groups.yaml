- name: replacing a server group replaces its servers, which keep their addresses
  rules: [GRP-1, GRP-2]
  steps:
    - config: &grouped |
        version: "1.2"
        variables: {policy: anti-affinity}
        server_groups: {spread: {policy: "${var.policy}"}}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers:
          db: {count: 2, image: debian, flavor: small, networks: [app], server_group: spread}
          web: {image: debian, flavor: small, networks: [app]}
      order: [[create server_group.spread, "create server.db[1]"]]
    - config: *grouped
      args: [--var, policy=soft-anti-affinity]
      changes: {server_group.spread: replace, "server.db[1]": replace, "server.db[2]": replace}
      order: [["delete server.db[2]", delete server_group.spread]]
      expect:
        server.db[2]: {server_group: spread, addresses: [10.0.0.4]}
    - config: *grouped
      args: [--var, policy=scattered]
      refused: [server_group.spread, scattered]

- name: a server group keeps its name through a move, and a written name replaces it
  rules: [GRP-1]
  steps:
    - config: '{version: "1.2", server_groups: {a: {policy: affinity}}}'
    - config: '{version: "1.2", server_groups: {b: {policy: affinity, moved_from: a}}}'
      changes: {server_group.b: move}
      expect:
        server_group.b: {name: a}
    - config: '{version: "1.2", server_groups: {b: {policy: affinity, name: b}}}'
      changes: {server_group.b: replace}

- name: only anti-affinity takes a number of servers for each host
  rules: [GRP-1]
  steps:
    - config: '{version: "1.2", server_groups: {a: {policy: affinity, max_server_per_host: 2}}}'
      refused: [server_group.a, anti-affinity]

- name: another stack's server keeps a group from going, and only its project may join it
  rules: [GRP-2]
  steps:
    - config: '{version: "1.2", stack: base, server_groups: {a: {policy: affinity}}}'
    - dir: app
      config: &guest |
        version: "1.2"
        stack: app
        variables: {project: default}
        server_groups: {a: {existing: true}}
        servers:
          web: {project: "${var.project}", image: debian, flavor: small, networks: none, server_group: a}
      args: [--var, project=other]
      refused: [server.web, project other may not use]
    - dir: app
      config: *guest
    - config: '{version: "1.2", stack: base, networks: {}}'
      refused: [server_group.a, server.web of stack app]

- name: a section or a key of a later format names its version
  steps:
    - config: "server_groups: {spread: {policy: affinity}}"
      refused: [server_groups, "1.2"]
      line: 1
    - config: |
        version: "1.1"
        servers:
          web: {image: debian, flavor: small, networks: none, server_group: spread}
      refused: [server_group, "1.2"]
      line: 3

- name: raising the version alone plans nothing
  steps:
    - config: '{version: "1.1", servers: {web: {image: debian, flavor: small, networks: none}}}'
    - config: '{version: "1.2", servers: {web: {image: debian, flavor: small, networks: none}}}'
      changes: {}

- name: writing down that one server may be on each host changes nothing
  steps:
    - config: &plain '{version: "1.2", server_groups: {a: {policy: anti-affinity}}}'
    - config: '{version: "1.2", server_groups: {a: {policy: anti-affinity, max_server_per_host: 1}}}'
      changes: {}
    - config: *plain
      changes: {}
    - config: '{version: "1.2", server_groups: {a: {policy: affinity, max_server_per_host: 1}}}'
      refused: [anti-affinity]

- name: an ignored attribute does not refuse a group's replacement, and a dangling one names the group
  steps:
    - config: |
        version: "1.2"
        server_groups: {a: {policy: anti-affinity, max_server_per_host: 2}}
        servers: {web: {image: debian, flavor: small, networks: none, server_group: a}}
    - config: |
        version: "1.2"
        server_groups: {a: {policy: affinity, ignore_changes: [max_server_per_host]}}
        servers: {web: {image: debian, flavor: small, networks: none, server_group: a}}
      changes: {server_group.a: replace, server.web: replace}
      expect:
        server_group.a: {policy: affinity, max_server_per_host: null}
    - config: |
        version: "1.2"
        servers: {web: {image: debian, flavor: small, networks: none, ignore_changes: [server_group]}}
      refused: [server.web, server_group.a]

- name: a later kind or key names its version in forget and ignore_changes too
  steps:
    - config: "forget: [server_group.a]"
      refused: [server_group.a, needs format version 1.2]
    - config: "servers: {web: {image: debian, flavor: small, ignore_changes: [server_group]}}"
      refused: [server_group, needs format version 1.2]

- name: a group that is sought by its key is offered by its name
  steps:
    - config: '{version: "1.2", stack: base, server_groups: {spread: {policy: affinity, name: apart}}}'
    - dir: app
      config: '{version: "1.2", stack: app, server_groups: {spread: {existing: true}}}'
      refused: [did you mean apart]
