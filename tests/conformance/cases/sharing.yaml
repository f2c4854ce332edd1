# What one stack may and may not do to another.

- name: an owner can't pull a subnet, a route, an id or a prefix from under another stack
  steps:
    - config: &platform |
        stack: platform
        segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}
        subnet_pools: {v4: {prefixes: [10.8.0.0/16], default_prefixlen: 24, shared: true}}
        networks: {public: {external: true}, lan: {shared: true}}
        subnets: {public: {network: public, cidr: 203.0.113.0/24}, lan: {network: lan, cidr: 10.0.0.0/24}}
        routers: {edge: {external_network: public, subnets: [lan]}}
    - dir: app
      config: &app |
        stack: app
        networks: {public: {existing: true}, lan: {existing: true}, own: {}}
        subnet_pools: {v4: {existing: true}}
        routers: {edge: {existing: true}}
        subnets: {own: {network: own, subnet_pool: v4, router: edge}}
        servers:
          web: {project: shop, image: i, flavor: f, networks: [{subnet: lan}]}
          db: {image: i, flavor: f, networks: [own]}
        floating_ips: {www: {project: shop, network: public, server: web}, db: {network: public, server: db}}
      expect: {subnet.own: {router: edge, cidr: 10.8.0.0/24}, floating_ip.db: {fixed_ip_address: 10.8.0.3}, router.edge: null}
    - config: *platform
      changes: {}
    - config: *platform
      args: [--replace, subnet.lan]
      refused: [subnet.lan, stack app]
    - config: *platform
      args: [--replace, router.edge]
      refused: [router.edge, stack app]
    - config: |
        stack: platform
        segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 2}}
        subnet_pools: {v4: {prefixes: [10.9.0.0/16], default_prefixlen: 24, shared: true}}
        networks: {public: {external: true}, lan: {shared: false}}
        subnets: {public: {network: public, cidr: 203.0.113.0/24}, lan: {network: lan, cidr: 10.0.0.0/24}}
        routers: {edge: {external_network: public}}
      refused: [network.own of stack app uses 3, 10.8.0.0/24, must stay shared, floating_ip.www of stack app]
    - dir: app
      config: *app
      args: [--destroy]
    - config: *platform
      args: [--destroy]

- name: an existing resource must match once, and stack narrows it
  steps:
    - {dir: a, config: "stack: a\nnetworks: {lan: {mtu: 1400}}"}
    - {dir: b, config: "stack: b\nnetworks: {lan: {}}"}
    - config: "networks: {lan: {existing: true}}"
      refused: [stack a, stack b]
    - config: "networks: {lan: {existing: true, stack: c}}"
      refused: [lan, stack c]
    - config: "networks: {net: {existing: true, name: lan, stack: a}}\nsubnets: {s: {network: net, cidr: 10.0.0.0/24}}"
      changes: {subnet.s: create}
    - dir: a
      config: "stack: a\nnetworks: {lan: {mtu: 1400}}\nsubnets: {s: {network: lan, cidr: 10.0.0.0/25}}"
      refused: [overlaps, stack default]

- name: a named address that another stack holds names that stack
  steps:
    - config: |
        stack: a
        networks: {lan: {}}
        subnets: {lan: {network: lan, cidr: 10.0.0.0/24}}
        ports: {p: {network: lan}}
    - dir: b
      config: |
        stack: b
        networks: {lan: {existing: true}}
        ports: {p: {network: lan, fixed_ips: [{ip_address: 10.0.0.3}]}}
      refused: [10.0.0.3, port.p of stack a]
      line: 3

- name: a port of another stack serves one server, and can't go while it does
  steps:
    - config: &ports |
        stack: a
        networks: {lan: {}}
        subnets: {lan: {network: lan, cidr: 10.0.0.0/24}}
        ports: {vip: {network: lan}}
    - dir: b
      config: |
        stack: b
        ports: {vip: {existing: true}}
        servers: {web: {image: i, flavor: f, networks: [{port: vip}]}}
      expect: {server.web: {addresses: [10.0.0.3]}}
    - dir: c
      config: |
        stack: c
        ports: {vip: {existing: true}}
        servers: {web: {image: i, flavor: f, networks: [{port: vip}]}}
      refused: [server.web of stack b]
    - config: *ports
      args: [--replace, port.vip]
      refused: [server.web of stack b]

- name: a dual-stack topology holds its pools and its external network in place
  rules: [AUTO-2]
  steps:
    - config: &defaults |
        stack: platform
        subnet_pools:
          v4: {prefixes: [10.8.0.0/16], default_prefixlen: 24, shared: true, is_default: true}
          v6: {prefixes: ["fd00:8::/48"], shared: true, is_default: true}
        networks: {public: {external: true, is_default: true}}
        subnets: {public: {network: public, cidr: 203.0.113.0/24, enable_dhcp: false}}
    - dir: app
      config: &auto |
        version: "1.1"
        stack: app
        servers: {web: {project: qa, image: i, flavor: f, networks: auto}}
      expect: {server.web: {addresses: [10.8.0.3, "fd00:8::3"]}, "subnet.auto_v6[qa]": {gateway_ip: "fd00:8::1"}}
    - config: *defaults
      args: [--destroy]
      refused: [stack app]
    - dir: app
      config: |
        version: "1.1"
        stack: app
        networks: {own: {project: qa}}
        subnets: {own: {network: own, cidr: 10.0.0.0/24}}
        servers: {web: {project: qa, image: i, flavor: f, networks: [own]}}
      expect: {"network.auto[qa]": null, "router.auto[qa]": null}
    - config: *defaults
      args: [--destroy]

- name: a topology whose pool is full is refused with that cause alone
  rules: [AUTO-3]
  steps:
    - config: |
        version: "1.1"
        subnet_pools: {v4: {prefixes: [10.8.0.0/24], default_prefixlen: 24, shared: true, is_default: true}}
        networks: {public: {external: true, is_default: true}}
        subnets: {public: {network: public, cidr: 203.0.113.0/24}}
        servers:
          a: {project: a, image: i, flavor: f, networks: auto}
          b: {project: b, image: i, flavor: f, networks: auto}
      refused: [subnet_pool.v4, server.b]
      line: 7
