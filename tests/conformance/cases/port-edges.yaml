# Ports, servers' interfaces and security groups at their limits, and after edits.

- name: fixed_ips gives one address per entry, named ones first, and no other family
  rules: [IP-3, IP-4]
  steps:
    - files: &dual
        net.yaml: |
          networks: {n: {}, bare: {}}
          subnets: {s: {network: n, cidr: 10.0.0.0/24}, six: {network: n, cidr: "fd00::/64"}}
      config: |
        ports:
          a: {network: n, fixed_ips: [{subnet: s}, {ip_address: 10.0.0.3}, {subnet: s}]}
          b: {network: n, fixed_ips: []}
          c: {network: n, fixed_ips: [{ip_address: 10.0.0.1}]}
          d: {network: n}
          e: {network: bare}
      expect:
        port.a: {addresses: [10.0.0.3, 10.0.0.4, 10.0.0.5]}
        port.b: {addresses: []}
        port.c: {addresses: [10.0.0.1]}
        port.d: {addresses: [10.0.0.6, "fd00::2"]}
        port.e: {addresses: []}

- name: a subnet that comes later adds no address
  rules: [IP-3]
  steps:
    - config: &late |
        networks: {n: {}, m: {}}
        subnets: {m: {network: m, cidr: 10.1.0.0/24}}
        ports: {p: {network: n}, q: {network: m}}
        servers: {w: {image: i, flavor: f, networks: [m]}}
    - config: *late
      files: {s.yaml: "subnets: {n: {network: n, cidr: 10.0.0.0/24}, six: {network: m, cidr: 'fd00::/64'}}"}
      changes: {subnet.n: create, subnet.six: create}

- name: addresses that no port may name are refused in one run
  rules: [IP-5]
  steps:
    - files: *dual
      config: |
        ports:
          a: {network: n, fixed_ips: [{ip_address: 10.0.0.0}]}
          b: {network: n, fixed_ips: [{subnet: s, ip_address: 10.0.0.255}]}
          c: {network: n, device_owner: "compute:nova", fixed_ips: [{ip_address: "fd00::"}]}
          d: {network: bare, fixed_ips: [{subnet: s}]}
          e: {network: bare, fixed_ips: [{ip_address: 10.0.0.9}]}
          f: {network: n, fixed_ips: [{subnet: six, ip_address: 10.0.0.9}]}
      refused: [port.a, port.b, port.c, port.d, port.e, port.f]
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{}]}}", refused: [port.p]}
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{ip_address: 10.0.0.9}, {ip_address: 10.0.0.9}]}}", refused: [port.p, 10.0.0.9]}
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{ip_address: 'fd00::'}]}}", expect: {port.p: {addresses: ["fd00::"]}}}

- name: a bare subnet keeps the port's address, whatever the order
  rules: [IP-10]
  steps:
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{ip_address: 10.0.0.50}, {ip_address: 'fd00::50'}]}}"}
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{subnet: six}, {subnet: s}]}}", changes: {}}
    - {files: *dual, config: "ports: {p: {network: n}}", changes: {}}
    - {files: *dual, config: "ports: {p: {network: n, fixed_ips: [{subnet: s}]}}", changes: {port.p: update}, expect: {port.p: {addresses: [10.0.0.50]}}}

- name: a SLAAC subnet reaches the ports that are there, and leaves them again
  rules: [IP-8, SUB-13]
  steps:
    - config: &slaacless |
        networks: {n: {}}
        ports: {p: {network: n, fixed_ips: [], mac_address: "FA:16:3E:12:34:56"}}
    - config: *slaacless
      files: {s.yaml: "subnets: {s: {network: n, cidr: 'fd00::/64', ipv6_ra_mode: dhcpv6-stateless}}"}
      changes: {subnet.s: create, port.p: update}
      expect: {port.p: {mac_address: "fa:16:3e:12:34:56", addresses: ["fd00::f816:3eff:fe12:3456"]}}
    - {config: *slaacless, expect: {port.p: {addresses: []}}}

- name: writing down a held SLAAC address changes nothing
  rules: [IP-8]
  steps:
    - files: &slaac {s.yaml: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 'fd00::/64', ipv6_address_mode: slaac}}}"}
      config: "ports: {p: {network: n, mac_address: 'fa:16:3e:12:34:56'}}"
    - files: *slaac
      config: "ports: {p: {network: n, fixed_ips: [{ip_address: 'fd00::f816:3eff:fe12:3456'}]}}"
      changes: {}

- name: a new MAC replaces the port and its SLAAC address
  rules: [IP-8, IP-10]
  steps:
    - {files: *slaac, config: "ports: {p: {network: n, mac_address: 'fa:16:3e:12:34:56'}}"}
    - {files: *slaac, config: "ports: {p: {network: n, fixed_ips: [{subnet: s}]}}", changes: {}}
    - files: *slaac
      config: "ports: {p: {network: n, mac_address: '00:00:5e:00:53:01'}}"
      changes: {port.p: replace}
      expect: {port.p: {addresses: ["fd00::200:5eff:fe00:5301"]}}

- name: a MAC is unique per network
  rules: [IP-11]
  steps:
    - {files: *dual, config: "ports: {a: {network: n, mac_address: 'fa:16:3e:00:00:01'}, b: {network: bare, mac_address: 'fa:16:3e:00:00:01'}}"}
    - {files: *dual, config: "ports: {a: {network: n}, b: {network: n, mac_address: 'FA:16:3E:00:00:01'}}", refused: [port.b, port.a]}

- name: a family without a matching subnet is skipped
  rules: [ST-3, ST-4]
  steps:
    - config: |
        networks: {n: {}}
        subnets:
          s: {network: n, cidr: 10.0.0.0/24, service_types: ["compute:a"]}
          t: {network: n, cidr: "fd00::/64", service_types: ["compute:b", "compute:b"]}
          u: {network: n, cidr: "fd01::/64", service_types: ["compute:c"], ipv6_address_mode: slaac}
        servers:
          a: {image: i, flavor: f, availability_zone: a, networks: [n]}
          b: {image: i, flavor: f, availability_zone: b, networks: [n]}
      expect: {server.a: {addresses: [10.0.0.3]}, server.b: {addresses: ["fd00::2"]}, subnet.t: {service_types: ["compute:b"]}}

- name: no matching subnet refuses even a port that wants no address
  rules: [ST-4]
  steps:
    - files: &typed {net.yaml: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24, service_types: ['compute:a']}}}"}
      config: "ports: {p: {network: n, fixed_ips: []}}"
      refused: [port.p]

- name: a DHCP port may use any subnet with DHCP, and a distributed one may not
  rules: [ST-6]
  steps:
    - {files: *typed, config: "ports: {p: {network: n, device_owner: 'network:distributed'}}", refused: [port.p]}
    - {files: *typed, config: "ports: {p: {network: n, device_owner: 'network:dhcp'}}", expect: {port.p: {addresses: [10.0.0.3]}}}

- name: a new owner keeps the port's address
  rules: [ST-7]
  steps:
    - {files: *typed, config: "ports: {p: {network: n, device_owner: 'compute:a'}}"}
    - {files: *typed, config: "ports: {p: {network: n, device_owner: 'compute:b'}}", changes: {port.p: update}, expect: {port.p: {addresses: [10.0.0.3]}}}

- name: retyping a subnet keeps its holders, named or not, with a warning
  rules: [SUB-12]
  steps:
    - config: &retyped |
        variables: {types: []}
        networks: {n: {}}
        subnets: {s: {network: n, cidr: 10.0.0.0/24, service_types: "${var.types}"}}
        ports: {a: {network: n}, b: {network: n, fixed_ips: [{ip_address: 10.0.0.9}]}}
    - {config: *retyped, args: [--var, "types=[compute:a]"], changes: {subnet.s: update}, warns: [subnet.s]}

- name: a server moves to the next subnet when its own goes
  rules: [SUB-13]
  steps:
    - files: &web {web.yaml: "{networks: {n: {}}, servers: {w: {image: i, flavor: f, networks: [n]}}, ports: {p: {network: n}}}"}
      config: "subnets: {a: {network: n, cidr: 10.0.0.0/24}, b: {network: n, cidr: 10.0.1.0/24}}"
    - files: *web
      config: "subnets: {b: {network: n, cidr: 10.0.1.0/24}}"
      changes: {subnet.a: delete, server.w: update, port.p: update}
      expect: {port.p: {addresses: [10.0.1.3]}, server.w: {addresses: [10.0.1.4]}}

- name: a dual-stack server loses only the family whose subnet goes
  rules: [SUB-13]
  steps:
    - {files: *web, config: "subnets: {a: {network: n, cidr: 10.0.0.0/24}, b: {network: n, cidr: 'fd00::/64'}}"}
    - {files: *web, config: "subnets: {a: {network: n, cidr: 10.0.0.0/24}}", expect: {server.w: {addresses: [10.0.0.4]}}}
    - {files: *web, config: "subnets: {}", refused: [server.w]}

- name: a server needs a subnet, an address on its port, and its port to itself
  rules: [SRV-4, SRV-5, SRV-6]
  steps:
    - files: *dual
      config: |
        ports: {empty: {network: n, fixed_ips: []}, p: {network: n}, q: {network: n}, theirs: {network: n}}
        servers:
          a: {image: i, flavor: f, networks: [bare]}
          b: {image: i, flavor: f, networks: [{port: empty}]}
          c: {image: i, flavor: f, networks: [{port: p}]}
          d: {image: i, flavor: f, networks: [{port: p}]}
          e: {image: i, flavor: f, networks: [{port: q}, {port: q}]}
          f: {image: i, flavor: f, networks: [{network: bare, subnet: s}]}
          g: {image: i, flavor: f, project: other, networks: [{port: theirs}]}
      refused: [server.a, server.b, server.d, server.e, server.f, server.g]

- name: equal counts pair by index, and others need one
  rules: [SRV-7]
  steps:
    - files: *dual
      config: &paired |
        variables: {servers: 2}
        ports: {p: {network: n, count: 2, fixed_ips: [{subnet: s}]}}
        servers: {w: {count: "${var.servers}", image: i, flavor: f, networks: [{port: p}]}}
      expect: {"server.w[2]": {addresses: [10.0.0.4]}}
    - {files: *dual, config: *paired, args: [--var, servers=3], refused: [server.w]}
    - {files: *dual, config: *paired, args: [--var, servers=0], changes: {"server.w[1]": delete, "server.w[2]": delete}}
    - {files: *dual, config: "servers: {w: {count: 2, image: i, flavor: f, networks: [{network: n, fixed_ip: 10.0.0.9}]}}", refused: [server.w]}

- name: a port passes between servers, and its replacement only attaches again
  rules: [SRV-9]
  steps:
    - {files: *dual, config: "{ports: {p: {network: n}}, servers: {a: {image: i, flavor: f, networks: [{port: p}]}}}"}
    - files: *dual
      config: &passed "{ports: {p: {network: n}}, servers: {b: {image: i, flavor: f, networks: [{port: p}]}}}"
      changes: {server.a: delete, server.b: create}
      order: [[delete server.a, create server.b]]
    - {files: *dual, config: *passed, args: [--replace, port.p], changes: {port.p: replace, server.b: update}}

- name: rules have defaults, and spelling them out or reordering them changes nothing
  steps:
    - config: |
        security_groups:
          g: {default_egress: false, rules: [{remote_ip_prefix: "FD00::/8"}]}
          h: {rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}, {remote_group: h}, {remote_group: default}]}
      expect: {security_group.g: {rules: [{direction: ingress, ethertype: IPv6, remote_ip_prefix: "fd00::/8"}]}}
    - config: |
        security_groups:
          g: {default_egress: no, rules: [{remote_ip_prefix: "fd00::/8", direction: INGRESS, ethertype: ipv6}]}
          h: {rules: [{remote_group: default}, {remote_group: h, ethertype: IPv4}, {protocol: TCP, port_range_min: 22, port_range_max: 22}]}
      changes: {}

- name: rules that a cloud would refuse are refused
  steps:
    - config: |
        security_groups:
          a: {rules: [{protocol: tcp, port_range_min: 90, port_range_max: 80}]}
          b: {rules: [{port_range_min: 80, port_range_max: 80}]}
          c: {rules: [{ethertype: IPv6, remote_ip_prefix: 10.0.0.0/8}]}
      refused: [security_group.a, security_group.b, security_group.c]

- name: security groups may refer to each other, and go together
  steps:
    - {config: &mutual "security_groups: {a: {rules: [{remote_group: b}]}, b: {rules: [{remote_group: a}]}}"}
    - {config: *mutual, args: [--replace, security_group.a]}
    - {config: *mutual, args: [--destroy], changes: {security_group.a: delete, security_group.b: delete}}

- name: a project uses only its own groups, and only with port security
  steps:
    - files: *dual
      config: |
        security_groups: {theirs: {project: other}, ours: {}}
        ports:
          a: {network: n, security_groups: [theirs]}
          b: {network: n, security_groups: [ours], port_security_enabled: false}
          c: {network: n, allowed_address_pairs: [{ip_address: 10.0.0.9}], port_security_enabled: false}
        servers: {w: {image: i, flavor: f, networks: [n], security_groups: [default, theirs]}}
      refused: [port.a, port.b, port.c, server.w]

- name: user data counts by content, inline or from a file
  steps:
    - {config: "servers: {w: {image: i, flavor: f, user_data: hello}}"}
    - {config: &boot "servers: {w: {image: i, flavor: f, user_data_file: boot.sh}}", files: {boot.sh: hello}, changes: {}}
    - {config: *boot, files: {boot.sh: goodbye}, changes: {server.w: replace}}
    - {config: *boot, refused: [boot.sh]}
    - {config: "servers: {w: {image: i, flavor: f, user_data: a, user_data_file: boot.sh}}", files: {boot.sh: a}, refused: [user_data_file]}
