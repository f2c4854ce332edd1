# Routers, floating IPs and automatic topologies.

- name: a router refuses subnets without a gateway, that overlap, or that another router has
  rules: [RTR-2]
  steps:
    - files: &routed
        net.yaml: |
          networks: {pub: {external: true}, n: {}, m: {}}
          subnets:
            pub: {network: pub, cidr: 203.0.113.0/28, enable_dhcp: false}
            n: {network: n, cidr: 10.0.0.0/24}
            m: {network: m, cidr: 10.0.1.0/24}
      config: |
        networks: {x: {}}
        subnets:
          none: {network: x, cidr: 10.1.0.0/24, gateway_ip: null}
          twin: {network: x, cidr: 10.0.0.0/25}
          outer: {network: x, cidr: 203.0.113.0/24}
          six: {network: x, cidr: "fd00::/64", ipv6_address_mode: slaac}
        routers:
          a: {subnets: [none]}
          b: {subnets: [n, twin]}
          c: {external_network: pub, subnets: [outer]}
          d: {subnets: [six]}
          e: {subnets: [m]}
          f: {subnets: [m]}
      refused: [router.a, router.b, router.c, router.d, router.f]

- name: a router cannot take a gateway that a port holds
  rules: [RTR-2, IP-4]
  steps:
    - {files: *routed, config: "ports: {p: {network: n, fixed_ips: [{ip_address: 10.0.0.1}]}}"}
    - {files: *routed, config: "{ports: {p: {network: n}}, routers: {r: {subnets: [n]}}}", refused: [router.r, port.p, 10.0.0.1]}
    - {files: *routed, config: "routers: {r: {subnets: [n]}}", order: [[delete port.p, attach router.r]]}

- name: two routers swap their subnets
  rules: [RTR-2]
  steps:
    - {files: *routed, config: "routers: {a: {subnets: [n]}, b: {subnets: [m]}}"}
    - files: *routed
      config: "routers: {a: {subnets: [m]}, b: {subnets: [n]}}"
      changes: {router.a: update, router.b: update}
      order: [[detach router.a, attach router.b], [detach router.b, attach router.a]]

- name: a router's gateway address can be written down, changed and dropped
  rules: [RTR-1]
  steps:
    - {files: *routed, config: "routers: {r: {external_network: pub}}", expect: {router.r: {enable_snat: true}}}
    - {files: *routed, config: "routers: {r: {external_network: pub, external_fixed_ips: [{ip_address: 203.0.113.2}]}}", changes: {}}
    - {files: *routed, config: "routers: {r: {external_network: pub, external_fixed_ips: [{ip_address: 203.0.113.9}]}}", changes: {router.r: update}}
    - {files: *routed, config: "routers: {r: {external_fixed_ips: [{ip_address: 203.0.113.9}]}}", refused: [external_network]}
    - {files: *routed, config: "routers: {r: {}}", changes: {router.r: update}, expect: {router.r: {addresses: []}}}

- name: a floating IP needs an external network and an IPv4 subnet of it
  rules: [RTR-4]
  steps:
    - files: *routed
      config: |
        networks: {six: {external: true}}
        subnets: {six: {network: six, cidr: "2001:db8::/64"}}
        floating_ips:
          a: {network: n}
          b: {network: six}
          c: {network: pub, subnet: n}
          d: {network: pub, floating_ip_address: 198.51.100.9}
          e: {network: six, floating_ip_address: "2001:db8::9"}
      refused: [floating_ip.a, floating_ip.b, floating_ip.c, floating_ip.d, floating_ip.e]

- name: a fixed address has one floating IP, and a port with several names one
  rules: [RTR-5]
  steps:
    - files: *routed
      config: |
        routers: {r: {external_network: pub, subnets: [n]}}
        ports: {one: {network: n}, two: {network: n, fixed_ips: [{subnet: n}, {subnet: n}]}}
        floating_ips:
          a: {network: pub, port: one}
          b: {network: pub, port: one}
          c: {network: pub, port: two}
          d: {network: pub, port: two, fixed_ip_address: 10.0.0.99}
          e: {network: pub, port: two, fixed_ip_address: 10.0.0.5, project: other}
      refused: [floating_ip.b, floating_ip.c, floating_ip.d, floating_ip.e]
    - {files: *routed, config: "floating_ips: {f: {network: pub, fixed_ip_address: 10.0.0.5}}", refused: [floating_ip.f]}

- name: two floating IPs swap servers and keep their addresses
  rules: [RTR-5]
  steps:
    - files: *routed
      config: &swap |
        variables: {a: 1, b: 2, image: i, subnets: [n], on: n}
        routers: {r: {external_network: pub, subnets: "${var.subnets}"}}
        servers: {w: {count: 2, image: "${var.image}", flavor: f, networks: ["${var.on}"]}}
        floating_ips: {a: {network: pub, server: "w[${var.a}]"}, b: {network: pub, server: "w[${var.b}]"}}
    - files: *routed
      config: *swap
      args: [--var, a=2, --var, b=1]
      changes: {floating_ip.a: update, floating_ip.b: update}
      expect: {floating_ip.a: {addresses: [203.0.113.3], fixed_ip_address: 10.0.0.4}}

- name: a floating IP outlives its server's replacement and follows it to another network
  rules: [RTR-6]
  steps:
    - {files: *routed, config: *swap}
    - {files: *routed, config: *swap, args: [--var, image=j], expect: {floating_ip.a: {addresses: [203.0.113.3], fixed_ip_address: 10.0.0.3}}}
    - {files: *routed, config: *swap, args: [--var, image=j, --var, "subnets=[m]"], refused: [floating_ip.a]}
    - files: *routed
      config: *swap
      args: [--var, image=j, --var, "subnets=[m]", --var, on=m]
      order: [[detach floating_ip.a, detach router.r], [attach router.r, attach floating_ip.a]]
      expect: {floating_ip.a: {addresses: [203.0.113.3], fixed_ip_address: 10.0.1.3}}

- name: replacing the external network keeps every public address
  rules: [RTR-6]
  steps:
    - {files: *routed, config: *swap}
    - files: *routed
      config: *swap
      args: [--replace, network.pub]
      changes: {network.pub: replace, subnet.pub: replace, router.r: update, floating_ip.a: replace, floating_ip.b: replace}
      expect: {router.r: {addresses: [203.0.113.2]}, floating_ip.b: {addresses: [203.0.113.4]}}

- name: a network stays external while it has gateways, and shared while others have ports
  rules: [NET-5]
  steps:
    - config: &flags |
        variables: {external: true, shared: true}
        networks: {pub: {external: "${var.external}", shared: "${var.shared}"}}
        subnets: {pub: {network: pub, cidr: 203.0.113.0/28}}
      dir: infra
    - dir: shop
      config: "{stack: shop, project: shop, networks: {pub: {existing: true}}, routers: {r: {external_network: pub}}, ports: {p: {network: pub}}}"
    - {dir: infra, config: *flags, args: [--var, external=false], refused: [network.pub, router.r]}
    - {dir: infra, config: *flags, args: [--var, shared=false], refused: [network.pub, port.p]}

- name: a subnet joins another stack's router, which then stays
  steps:
    - {dir: infra, files: *routed, config: &edge "routers: {edge: {external_network: pub}}"}
    - dir: shop
      config: |
        stack: shop
        networks: {pub: {existing: true}, app: {}}
        routers: {edge: {existing: true}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24, router: edge}}
        servers: {w: {image: i, flavor: f, networks: [app]}}
        floating_ips: {f: {network: pub, server: w}}
      changes: {network.app: create, subnet.app: create, server.w: create, floating_ip.f: create}
    - {dir: infra, files: *routed, config: *edge, changes: {}}
    - {dir: infra, files: *routed, config: "routers: {edge: {external_network: pub, subnets: [n]}}", refused: [10.0.0.0/24]}
    - {dir: infra, files: *routed, config: "routers: {edge: {}}", refused: [floating_ip.f]}
    - {dir: infra, files: *routed, config: "routers: {}", refused: [router.edge, shop]}

- name: a dual-stack topology has Neutron's names, and floating IPs go through it
  rules: [AUTO-2]
  steps:
    - files: &defaults
        site.yaml: |
          version: "1.1"
          subnet_pools:
            v4: {project: admin, prefixes: [10.0.0.0/16], default_prefixlen: 24, shared: true, is_default: true}
            v6: {project: admin, prefixes: ["fd00::/48"], shared: true, is_default: true}
          networks: {pub: {project: admin, external: true, is_default: true}}
          subnets: {pub: {network: pub, cidr: 203.0.113.0/29, enable_dhcp: false}}
      config: "{servers: {w: {image: i, flavor: f, networks: auto}}, floating_ips: {f: {network: pub, server: w}}}"
      expect:
        "network.auto[default]": {name: auto_allocated_network}
        "subnet.auto_v6[default]": {name: auto_allocated_subnet_v6, gateway_ip: "fd00::1", enable_dhcp: true, ipv6_address_mode: null}
        "router.auto[default]": {name: auto_allocated_router, addresses: [203.0.113.2]}
        server.w: {addresses: [10.0.0.3, "fd00::3"]}
        floating_ip.f: {addresses: [203.0.113.3]}

- name: declared subnets and routers go before automatic ones, and those by project
  rules: [AUTO-2]
  steps:
    - files: *defaults
      config: |
        networks: {z: {}}
        subnets: {z: {network: z, subnet_pool: v4}}
        routers: {z: {external_network: pub}}
        servers:
          a: {project: p10, image: i, flavor: f, networks: auto}
          b: {project: p9, image: i, flavor: f, networks: auto}
          c: {project: admin, image: i, flavor: f, networks: auto}
      expect:
        subnet.z: {cidr: 10.0.0.0/24}
        "subnet.auto_v4[admin]": {cidr: 10.0.1.0/24}
        "subnet.auto_v4[p9]": {cidr: 10.0.2.0/24}
        "router.auto[p10]": {addresses: [203.0.113.5]}

- name: a topology needs a gateway address and a segment id
  rules: [AUTO-3]
  steps:
    - files: *defaults
      config: |
        site: {project_network_types: [vxlan], default_ranges: [{network_type: vxlan, minimum: 1, maximum: 1}]}
        routers: {a: {external_network: pub}, b: {external_network: pub}, c: {external_network: pub}, d: {external_network: pub}, e: {external_network: pub}}
        servers: {w: {image: i, flavor: f, networks: auto}}
      refused: [vxlan, subnet.pub]

- name: a topology stays when one server takes over from another, and counts as available
  rules: [AUTO-4, SRV-2]
  steps:
    - {files: *defaults, config: "servers: {a: {image: i, flavor: f, networks: auto}}"}
    - {files: *defaults, config: &b "servers: {b: {image: i, flavor: f, networks: auto}}", changes: {server.a: delete, server.b: create}}
    - {files: *defaults, config: *b, args: [--replace, server.b], changes: {server.b: replace}}
    - {dir: old, config: "{stack: old, servers: {c: {image: i, flavor: f}}}", changes: {server.c: create}, expect: {server.c: {addresses: [10.0.0.3, "fd00::3"]}}}
    - files: *defaults
      config: "{networks: {own: {}}, servers: {b: {image: i, flavor: f, networks: auto}, d: {image: i, flavor: f, networks: auto}}}"
      refused: [server.d, own, "auto[default]"]

- name: a server whose network goes falls back to a topology, and leaves it for none
  rules: [SRV-3]
  steps:
    - {files: *defaults, config: "{networks: {n: {}}, subnets: {n: {network: n, cidr: 10.9.0.0/24}}, servers: {b: {image: i, flavor: f, networks: [n]}}}"}
    - {files: *defaults, config: "{networks: {n: {}, m: {}}, subnets: {n: {network: n, cidr: 10.9.0.0/24}}, servers: {b: {image: i, flavor: f, networks: auto}}}", changes: {network.m: create}}
    - {files: *defaults, config: *b, expect: {server.b: {addresses: [10.0.0.3, "fd00::3"]}}}
    - {files: *defaults, config: "servers: {b: {image: i, flavor: f, networks: none}}", expect: {server.b: {addresses: []}, "network.auto[default]": null}}
    - {files: *defaults, config: *b, expect: {server.b: {addresses: [10.0.0.3, "fd00::3"]}}}
    - {files: *defaults, config: *b, args: [--destroy], expect: {"router.auto[default]": null, network.pub: null}}
