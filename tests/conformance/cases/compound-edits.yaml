# Edits that touch several things at once.

- name: a subnet moves to another network with its server
  steps:
    - config: &hop |
        variables: {on: a}
        networks: {a: {}, b: {}}
        subnets: {s: {network: "${var.on}", cidr: 10.0.0.0/24}}
        routers: {r: {subnets: [s]}}
        servers: {w: {image: i, flavor: f, networks: [{subnet: s, fixed_ip: 10.0.0.9}]}}
    - {config: *hop, args: [--var, on=b], changes: {subnet.s: replace, router.r: update, server.w: update}, expect: {server.w: {interfaces: [{network: b}]}}}

- name: a subnet joins a pool and keeps its CIDR and addresses
  steps:
    - files: &pool {pool.yaml: "{subnet_pools: {p: {prefixes: [10.0.0.0/16], default_prefixlen: 24}}, networks: {a: {}, b: {}}}"}
      config: "{subnets: {s: {network: a, cidr: 10.0.5.0/24}}, ports: {p: {network: a, fixed_ips: [{ip_address: 10.0.5.9}]}}}"
    - files: *pool
      config: "{subnets: {s: {network: a, subnet_pool: p}}, ports: {p: {network: a}}}"
      changes: {subnet.s: replace, port.p: update}
      expect: {subnet.s: {cidr: 10.0.5.0/24}, port.p: {addresses: [10.0.5.9]}}

- name: a narrower CIDR moves only the addresses that fall outside
  steps:
    - files: *pool
      config: |
        subnets: {s: {network: a, cidr: 10.0.0.0/24}}
        ports: {a: {network: a, fixed_ips: [{ip_address: 10.0.0.200}]}, b: {network: a}, c: {network: a, fixed_ips: [{ip_address: 10.0.0.127}]}}
    - files: *pool
      config: "{subnets: {s: {network: a, cidr: 10.0.0.0/25}}, ports: {a: {network: a}, b: {network: a}, c: {network: a}}}"
      expect: {port.a: {addresses: [10.0.0.4]}, port.b: {addresses: [10.0.0.3]}, port.c: {addresses: [10.0.0.5]}}

- name: an address outside the pools stays when its line is removed, and through replacement
  steps:
    - files: &narrow {net.yaml: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24, allocation_pools: [{start: 10.0.0.10, end: 10.0.0.19}]}}}"}
      config: "servers: {w: {image: i, flavor: f, networks: [{network: n, fixed_ip: 10.0.0.99}]}}"
    - {files: *narrow, config: &loose "servers: {w: {image: i, flavor: f, networks: [n]}}", changes: {}}
    - {files: *narrow, config: *loose, args: [--replace, server.w, --replace, network.n], expect: {server.w: {addresses: [10.0.0.99]}}}

- name: a released address waits until every subnet's fresh ones are gone
  steps:
    - files: &two {net.yaml: "{networks: {n: {}}, subnets: {a: {network: n, cidr: 10.0.0.0/30, enable_dhcp: false}, b: {network: n, cidr: 10.0.1.0/30, enable_dhcp: false}}}"}
      config: "ports: {old: {network: n}}"
    - {files: *two, config: "ports: {new: {network: n, count: 2}}", expect: {"port.new[1]": {addresses: [10.0.1.2]}, "port.new[2]": {addresses: [10.0.0.2]}}}

- name: an own id that is released goes before a shared one
  steps:
    - files: &ranges {r.yaml: "segment_ranges: {own: {network_type: gre, minimum: 1, maximum: 1, project: default}, all: {network_type: gre, minimum: 5, maximum: 9}}"}
      config: "networks: {old: {}}"
    - {files: *ranges, config: "networks: {new: {}}", expect: {network.new: {segmentation_id: 1}}}

- name: a range and its network are replaced together, and the id stays
  steps:
    - config: &owner |
        variables: {p: a}
        project: ${var.p}
        segment_ranges: {r: {network_type: gre, minimum: 1, maximum: 9, shared: false}}
        networks: {n: {}}
    - {config: *owner, args: [--var, p=b], changes: {segment_range.r: replace, network.n: replace}, expect: {network.n: {segmentation_id: 1}}}

- name: a range shrinks while its network moves inside
  steps:
    - {config: "{segment_ranges: {r: {network_type: gre, minimum: 1, maximum: 9}}, networks: {n: {network_type: gre, segmentation_id: 9}}}"}
    - config: "{segment_ranges: {r: {network_type: gre, minimum: 1, maximum: 5}}, networks: {n: {network_type: gre, segmentation_id: 2}}}"
      order: [[delete network.n, update segment_range.r]]

- name: the MTU falls in the plan that deletes the IPv6 subnet, and rises before it comes back
  rules: [NET-1]
  steps:
    - {config: &v6 "{networks: {n: {}}, subnets: {s: {network: n, cidr: 'fd00::/64'}}}"}
    - {config: "networks: {n: {mtu: 1000}}", order: [[delete subnet.s, update network.n]]}
    - {config: *v6, order: [[update network.n, create subnet.s]], expect: {network.n: {mtu: 1500}}}

- name: a network turns external before its gateway comes, and internal after it goes
  rules: [NET-5]
  steps:
    - {config: &inner "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}, routers: {r: {}}}"}
    - config: "{networks: {n: {external: true}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}, routers: {r: {external_network: n}}, floating_ips: {f: {network: n}}}"
      order: [[update network.n, attach router.r], [update network.n, create floating_ip.f]]
    - {config: *inner, order: [[detach router.r, update network.n], [delete floating_ip.f, update network.n]]}

- name: a gateway moves in the plan that takes the router off
  rules: [SUB-12]
  steps:
    - {config: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}, routers: {r: {subnets: [s]}}}"}
    - {config: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24, gateway_ip: 10.0.0.9}}, routers: {r: {}}}", order: [[detach router.r, update subnet.s]]}
    - {config: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}, routers: {r: {subnets: [s]}}}", order: [[update subnet.s, attach router.r]]}

- name: DHCP's address can be named in the plan that turns DHCP off
  steps:
    - {config: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}}"}
    - config: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24, enable_dhcp: false}}, ports: {p: {network: n, fixed_ips: [{ip_address: 10.0.0.2}]}}}"
      order: [[update subnet.s, create port.p]]

- name: a floating IP passes to a new router and comes off before the old one goes
  rules: [RTR-6]
  steps:
    - files: &public
        net.yaml: |
          networks: {pub: {external: true}, n: {}}
          subnets: {pub: {network: pub, cidr: 203.0.113.0/28, enable_dhcp: false}, n: {network: n, cidr: 10.0.0.0/24}}
          ports: {p: {network: n}}
      config: "{routers: {a: {external_network: pub, subnets: [n]}}, floating_ips: {f: {network: pub, port: p}}}"
    - files: *public
      config: "{routers: {b: {external_network: pub, subnets: [n]}}, floating_ips: {f: {network: pub, port: p}}}"
      order: [[detach floating_ip.f, delete router.a], [create router.b, attach floating_ip.f]]
    - files: *public
      config: "{routers: {b: {external_network: pub, subnets: [n]}}, floating_ips: {f: {network: pub, port: p, subnet: pub, fixed_ip_address: 10.0.0.3, floating_ip_address: 203.0.113.3}}}"
      changes: {}
    - {files: *public, config: "floating_ips: {f: {network: pub}}", changes: {floating_ip.f: update, router.b: delete}, expect: {floating_ip.f: {fixed_ip_address: null, addresses: [203.0.113.3]}}}

- name: renaming everything at once only moves
  steps:
    - config: |
        variables: {k: a, was: z}
        x-moved: &moved {name: same, moved_from: "${var.was}"}
        networks: {a: {name: same}}
        subnets: {a: {name: same, network: a, cidr: 10.0.0.0/24}}
        security_groups: {a: {name: same, rules: [{remote_group: a}]}}
        routers: {a: {name: same, subnets: [a]}}
        ports: {a: {name: same, network: a, security_groups: [a], fixed_ips: [{subnet: a}]}}
        servers: {w: {image: i, flavor: f, networks: [{port: a}, {subnet: a}], security_groups: [a]}}
    - config: |
        x-moved: &moved {name: same, moved_from: a}
        networks: {b: *moved}
        subnets: {b: {<<: *moved, network: b, cidr: 10.0.0.0/24}}
        security_groups: {b: {<<: *moved, rules: [{remote_group: b}]}}
        routers: {b: {<<: *moved, subnets: [b]}}
        ports: {b: {<<: *moved, network: b, security_groups: [b], fixed_ips: [{subnet: b}]}}
        servers: {w: {image: i, flavor: f, networks: [{port: b}, {subnet: b}], security_groups: [b]}}
      changes: {network.b: move, subnet.b: move, security_group.b: move, router.b: move, port.b: move}

- name: a quota counts the subnets of every stack
  rules: [POOL-5]
  steps:
    - {dir: a, config: "{stack: a, subnet_pools: {p: {prefixes: [10.0.0.0/16], default_prefixlen: 24, default_quota: 256}}, networks: {n: {}}, subnets: {s: {network: n, subnet_pool: p}}}"}
    - {config: "{subnet_pools: {p: {existing: true}}, networks: {n: {}}, subnets: {s: {network: n, subnet_pool: p}}}", refused: [quota]}
    - {dir: a, config: "{stack: a, subnet_pools: {p: {prefixes: [10.0.0.0/16], default_prefixlen: 24, default_quota: 256}}, networks: {n: {}}, subnets: {t: {network: n, subnet_pool: p}}}", order: [[delete subnet.s, create subnet.t]]}

- name: an auto server keeps its network through replacement
  steps:
    - {files: *narrow, config: "{version: '1.1', servers: {w: {image: i, flavor: f, networks: auto}}}"}
    - {files: *narrow, config: "{version: '1.1', networks: {m: {}}, servers: {w: {image: j, flavor: f, networks: auto}}}", expect: {server.w: {addresses: [10.0.0.11]}}}
    - {files: *narrow, config: "{version: '1.1', networks: {m: {}}, servers: {w: {image: j, flavor: f, networks: auto, project: other}}}", refused: [server.w]}

- name: a group goes after the ports that drop it
  steps:
    - {files: *narrow, config: "{security_groups: {g: {}}, ports: {p: {network: n, security_groups: [g]}}, servers: {w: {image: i, flavor: f, security_groups: [g]}}}"}
    - {files: *narrow, config: "{security_groups: {g: {}}, ports: {p: {network: n, security_groups: [g]}}, servers: {w: {image: i, flavor: f, security_groups: [g]}}}", args: [--replace, security_group.g]}
    - {files: *narrow, config: "{ports: {p: {network: n}}, servers: {w: {image: i, flavor: f}}}", order: [[update port.p, delete security_group.g], [update server.w, delete security_group.g]]}

- name: a target needs the range and the router that its values come from
  steps:
    - files: *public
      config: "{segment_ranges: {r: {network_type: gre, minimum: 1, maximum: 9}}, routers: {a: {external_network: pub, subnets: [n]}, b: {}}, floating_ips: {f: {network: pub, port: p}}}"
      args: [--target, floating_ip.f]
      changes: {segment_range.r: create, network.pub: create, network.n: create, subnet.pub: create, subnet.n: create, port.p: create, router.a: create, floating_ip.f: create}
