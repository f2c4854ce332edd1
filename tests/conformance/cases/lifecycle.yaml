# Moves, counts, protection, ignored changes, forgetting, targets and the brake.

- name: adding and removing count moves the first instance
  steps:
    - config: &one |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
    - config: |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {count: 2, image: i, flavor: f, networks: [app]}}
      changes: {"server.web[1]": update, "server.web[2]": create}
      expect: {"server.web[1]": {name: web-1, addresses: [10.0.0.3]}, server.web: null}
    - config: *one
      changes: {server.web: update, "server.web[2]": delete}
      expect: {server.web: {name: web, addresses: [10.0.0.3]}}

- name: one instance moves out of a count, and a chain of moves runs in order
  steps:
    - config: |
        networks: {app: {name: app}, a: {name: first}, b: {name: second}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        ports: {p: {network: app, count: 2}}
    - config: |
        networks: {app: {name: app}, b: {name: first, moved_from: a}, c: {name: second, moved_from: b}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        ports: {p: {network: app, count: 1}, vip: {network: app, moved_from: "p[2]"}}
      changes: {network.b: move, network.c: move, port.vip: update}
      order: [[move network.c, move network.b]]
      expect: {port.vip: {addresses: [10.0.0.4]}, network.a: null}

- name: moves that collide or go round are refused
  steps:
    - config: "networks: {a: {}, b: {}}"
    - config: "networks: {b: {moved_from: a}}"
      refused: [network.a, network.b]
    - config: "networks: {a: {moved_from: b}, b: {moved_from: a}}"
      refused: [network.a, network.b, spare key]
    - config: "networks: {b: {}, c: {moved_from: a}, d: {moved_from: a}}"
      refused: [network.c, network.d]

- name: a move and a replacement in one change keep the address
  steps:
    - config: *one
    - config: |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers:
          aaa: {image: i, flavor: f, networks: [app]}
          www: {moved_from: web, image: other, flavor: f, networks: [app]}
      changes: {server.aaa: create, server.www: replace}
      expect: {server.www: {addresses: [10.0.0.3]}, server.aaa: {addresses: [10.0.0.4]}}

- name: a move in one stack changes nothing in another
  steps:
    - config: |
        stack: platform
        networks: {lan: {name: lan, shared: true}}
        subnets: {lan: {network: lan, cidr: 10.0.0.0/24}}
    - dir: app
      config: &guest |
        stack: app
        networks: {lan: {existing: true}}
        ports: {p: {network: lan}}
    - config: |
        stack: platform
        networks: {core: {name: lan, shared: true, moved_from: lan}}
        subnets: {core: {network: core, cidr: 10.0.0.0/24, moved_from: lan}}
      changes: {network.core: move, subnet.core: update}
    - dir: app
      config: *guest
      changes: {}
      expect: {port.p: {network: lan, addresses: [10.0.0.3]}}

- name: protect holds against a knock-on replacement, --replace and --destroy
  steps:
    - config: &protected |
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, protect: true}}
    - config: *protected
      args: [--replace, network.app]
      refused: [subnet.app, protect, network.app is replaced]
    - config: *protected
      args: [--destroy]
      refused: [subnet.app, protect]
    - config: |
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.1.0/24, protect: false}}
      refused: [subnet.app, protect]
    - config: |
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, protect: false}}
      changes: {subnet.app: update}
    - config: "networks: {}"
      changes: {network.app: delete, subnet.app: delete}

- name: the brake holds from ten resources, at more than half
  steps:
    - config: "networks: {app: {}}\nports: {p: {network: app, count: 9}}"
    - config: "networks: {app: {}}\nports: {p: {network: app, count: 3}}"
      refused: [6, 10, --allow-mass-delete]
    - config: "networks: {app: {}}\nports: {p: {network: app, count: 9}}"
      args: [--replace, network.app]
      refused: [--allow-mass-delete]
    - config: "networks: {app: {}}\nports: {p: {network: app, count: 4}}"
    - config: "networks: {app: {}}\nports: {p: {network: app, count: 0}}"
      expect: {"port.p[1]": null}

- name: a replacement takes ignored attributes as written
  steps:
    - config: *one
    - config: &ignoring |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.1.0/24, ignore_changes: [cidr]}}
        servers: {web: {image: new, flavor: big, networks: none, ignore_changes: [image, flavor, networks]}}
      changes: {}
    - config: *ignoring
      args: [--replace, server.web]
      changes: {server.web: replace}
      expect: {server.web: {image: new, flavor: big, addresses: []}}

- name: forget drops a resource, and refuses one that is declared or used
  steps:
    - config: *one
    - config: |
        version: "1.1"
        forget: [server.web]
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      refused: [server.web, forget]
    - config: |
        version: "1.1"
        forget: [server.web, server.never]
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
      changes: {server.web: forget}
      expect: {server.web: null}

- name: a target drags along what its change forces, and a destroyed one what stands on it
  steps:
    - config: *one
    - config: &moved |
        version: "1.1"
        networks: {app: {}, other: {}}
        subnets: {app: {network: app, cidr: 10.0.1.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      args: [--target, subnet.app]
      changes: {subnet.app: replace, server.web: update}
      expect: {server.web: {addresses: [10.0.1.3]}}
    - config: *moved
      args: [--target, server.wbe]
      refused: [server.web]
    - config: *moved
      args: [--destroy, --target, subnet.app]
      changes: {subnet.app: delete, server.web: delete}
      expect: {network.app: {name: app}}

- name: two subnets swap CIDRs under their servers, and two pools the default place
  steps:
    - config: |
        subnet_pools: {a: {prefixes: [10.8.0.0/16], is_default: true}, b: {prefixes: [10.9.0.0/16]}}
        networks: {app: {}}
        subnets: {a: {network: app, cidr: 10.0.0.0/24}, b: {network: app, cidr: 10.0.1.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
    - config: |
        subnet_pools: {a: {prefixes: [10.8.0.0/16]}, b: {prefixes: [10.9.0.0/16], is_default: true}}
        networks: {app: {}}
        subnets: {a: {network: app, cidr: 10.0.1.0/24}, b: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      order: [[delete subnet.b, create subnet.a], [update subnet_pool.a, update subnet_pool.b]]
      expect: {server.web: {interfaces: [{fixed_ips: [{subnet: b, ip_address: 10.0.0.3}]}]}}

- name: two ranges that trade their ids in place are a true cycle
  steps:
    - config: |
        segment_ranges:
          a: {network_type: vxlan, minimum: 1, maximum: 9}
          b: {network_type: vxlan, minimum: 10, maximum: 19}
    - config: &traded |
        segment_ranges:
          a: {network_type: vxlan, minimum: 10, maximum: 19}
          b: {network_type: vxlan, minimum: 1, maximum: 9}
      refused: [segment_range.a, segment_range.b, --replace segment_range.a]
    - config: *traded
      args: [--replace, segment_range.a]
      changes: {segment_range.a: replace, segment_range.b: update}

- name: interfaces on one network stay with what they held when another is put in front
  steps:
    - config: |
        networks: {app: {}, db: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}, db: {network: db, cidr: 10.0.1.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app, {subnet: app}]}}
      expect: {server.web: {addresses: [10.0.0.3, 10.0.0.4]}}
    - config: |
        networks: {app: {}, db: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}, db: {network: db, cidr: 10.0.1.0/24}}
        servers: {web: {image: i, flavor: f, networks: [db, app, {subnet: app}]}}
      expect: {server.web: {addresses: [10.0.1.3, 10.0.0.3, 10.0.0.4]}}

- name: a replaced network keeps its id and all on it its values
  steps:
    - config: &routed |
        segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}
        subnet_pools: {v4: {prefixes: [10.0.0.0/16], default_prefixlen: 24}}
        networks: {app: {}, public: {external: true}}
        subnets: {app: {network: app, subnet_pool: v4}, public: {network: public, cidr: 203.0.113.0/24}}
        routers: {edge: {external_network: public, subnets: [app]}}
        ports: {vip: {network: app}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
        floating_ips: {www: {network: public, server: web}}
    - config: *routed
      args: [--replace, network.app]
      changes:
        {network.app: replace, subnet.app: replace, port.vip: replace, router.edge: update, server.web: update, floating_ip.www: update}
      order:
        - [detach floating_ip.www, detach router.edge]
        - [detach server.web, delete subnet.app]
        - [attach router.edge, attach floating_ip.www]
      expect:
        network.app: {segmentation_id: 1}
        subnet.app: {cidr: 10.0.0.0/24}
        port.vip: {addresses: [10.0.0.3]}
        floating_ip.www: {floating_ip_address: 203.0.113.4, fixed_ip_address: 10.0.0.4}

- name: pools that are left out follow the gateway, and holders keep what the pools drop
  steps:
    - config: *one
    - config: |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, gateway_ip: 10.0.0.254}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      changes: {subnet.app: update}
      expect: {subnet.app: {allocation_pools: [{start: 10.0.0.1, end: 10.0.0.253}]}}
    - config: |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, allocation_pools: [{start: 10.0.0.100, end: 10.0.0.110}]}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      warns: [server.web, 10.0.0.3]
      changes: {subnet.app: update}

- name: switching the IPAM driver moves nothing
  steps:
    - config: *one
    - config: |
        version: "1.1"
        site: {ipam: hashed}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      changes: {}

- name: networks keep their ids when the default ranges shrink
  steps:
    - config: |
        site: {default_ranges: [{network_type: vxlan, minimum: 1, maximum: 9}]}
        networks: {app: {}}
    - config: |
        site: {default_ranges: [{network_type: vxlan, minimum: 5, maximum: 9}]}
        networks: {app: {}}
      warns: [network.app]
      changes: {}
      expect: {network.app: {segmentation_id: 1}, "segment_range.default[vxlan:5]": {available: [[5, 9]]}}

- name: --replace of a resource that is refused reports only its fault
  steps:
    - config: *one
    - config: |
        version: "1.1"
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, gateway_ip: 10.0.0.0}, more: {network: app, cidr: 10.0.1.0/24}}
        servers: {web: {image: i, flavor: f, networks: [app]}}
      args: [--replace, subnet.app]
      refused: [subnet.app, 10.0.0.0]

- name: a target that has been deleted may be named again, and plans nothing
  steps:
    - config: "networks: {a: {}, b: {}}\nports: {p: {network: b, count: 2}}"
    - config: "networks: {b: {}}"
      args: [--target, port.p]
      changes: {"port.p[1]": delete, "port.p[2]": delete}
    - config: "networks: {b: {}}"
      args: [--target, port.q]
      refused: [port.q]
