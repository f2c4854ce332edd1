# Keys, references, variables and lifecycle keys.

- name: a stack without a document is refused, and an empty section deletes
  steps:
    - {config: "networks: {n: {}}"}
    - {config: "# nothing\n", refused: []}
    - {config: "---\n---\n", refused: []}
    - {config: "networks:\n", changes: {network.n: delete}}

- name: a reference must name an instance that is there
  steps:
    - config: |
        networks: {pub: {external: true}}
        subnets: {pub: {network: pub, cidr: 203.0.113.0/28}}
        servers: {web: {count: 2, image: i, flavor: f}, off: {count: 0, image: i, flavor: f}}
        floating_ips:
          a: {network: pub, server: "web[3]"}
          b: {network: pub, server: web}
          c: {network: pub, server: off}
          d: {network: pbu}
      refused: [floating_ip.a, floating_ip.b, floating_ip.c, floating_ip.d, pub]

- name: key and key[1] are one resource in references and targets
  steps:
    - config: |
        networks: {n: {}}
        subnets: {s: {network: n, cidr: 10.0.0.0/24}}
        ports: {p: {network: n}, q: {network: n, count: 1}, other: {network: n}}
        servers: {w: {image: i, flavor: f, networks: [{port: "p[1]"}, {port: q}]}}
      args: [--target, "server.w[1]"]
      changes: {network.n: create, subnet.s: create, port.p: create, "port.q[1]": create, server.w: create}

- name: a counted name is numbered, and a bare target takes every instance
  steps:
    - config: &counted "{servers: {w: {count: 2, name: web, image: i, flavor: f}}, routers: {r: {}}}"
      args: [--target, server.w]
      changes: {"server.w[1]": create, "server.w[2]": create}
      expect: {"server.w[2]": {name: web-2}}
    - {config: *counted, args: [--target, server.v], refused: [server.v]}
    - {config: *counted, args: [--replace, "server.w[3]"], refused: ["server.w[3]"]}

- name: variables reach the header, may be required, and can be escaped
  steps:
    - config: &variables |
        variables: {env: null, v: "1.1", n: "010"}
        version: ${var.v}
        stack: shop-${var.env}
        networks: {n: {description: "$${var.env} ${env} ${var.n} ${var.env}", mtu: "1${var.n}"}}
      refused: [env]
    - {config: *variables, args: [--var, env=a=b, --var, nev=x], refused: [nev]}
    - {config: *variables, args: [--var, env=no], expect: {network.n: {description: "${var.env} ${env} 010 no", mtu: 1010}}}

- name: moved_from carries every instance of a count
  steps:
    - files: &net {net.yaml: "{networks: {n: {}}, subnets: {s: {network: n, cidr: 10.0.0.0/24}}}"}
      config: "ports: {old: {network: n, count: 3}}"
    - files: *net
      config: "ports: {new: {network: n, count: 2, moved_from: old}}"
      changes: {"port.new[1]": update, "port.new[2]": update, "port.old[3]": delete}
      expect: {"port.new[2]": {name: new-2, addresses: [10.0.0.4]}}

- name: a key that was moved away from can be used again
  steps:
    - {files: *net, config: "ports: {old: {network: n}}"}
    - files: *net
      config: "ports: {new: {network: n, moved_from: old}, old: {network: n}}"
      changes: {port.new: update, port.old: create}
      expect: {port.new: {addresses: [10.0.0.3]}, port.old: {addresses: [10.0.0.4]}}

- name: only an applied protect false lifts protection
  steps:
    - {config: "routers: {r: {protect: true}}"}
    - {config: "routers: {r: {}}", changes: {}}
    - {config: "routers: {q: {moved_from: r}}", changes: {router.q: update}}
    - {config: "routers: {q: {protect: false, project: other}}", refused: [router.q, protect]}
    - {config: "routers: {q: {protect: false}}", changes: {router.q: update}}
    - {config: "routers: {}", changes: {router.q: delete}}

- name: ignored networks, CIDRs and addresses cause no change
  steps:
    - config: &ignored |
        variables: {x: 1, on: a}
        networks: {a: {}, b: {network_type: vxlan, segmentation_id: "${var.x}", ignore_changes: [segmentation_id]}}
        subnets: {a: {network: a, cidr: "10.${var.x}.0.0/24", ignore_changes: [cidr]}, b: {network: b, cidr: 10.0.0.0/24}}
        ports: {p: {network: b, fixed_ips: [{ip_address: "10.0.0.1${var.x}"}], ignore_changes: [fixed_ips]}}
        servers: {w: {image: i, flavor: f, networks: ["${var.on}"], user_data: "${var.x}", ignore_changes: [networks, user_data]}}
    - {config: *ignored, args: [--var, x=2, --var, on=b], changes: {}}

- name: an existing network brings its subnets
  steps:
    - {dir: a, files: *net, config: "stack: a"}
    - config: "{networks: {n: {existing: true}}, subnets: {s: {existing: true}}, ports: {p: {network: n, fixed_ips: [{subnet: s}]}}}"
      expect: {network.n: null, port.p: {addresses: [10.0.0.3]}}
    - {config: "{networks: {n: {existing: true}}, ports: {p: {network: n, fixed_ips: [{subnet: s}]}}}", changes: {}}
    - {config: "{networks: {other: {existing: true, name: n}}, ports: {p: {network: other}}}", changes: {}}
    - {config: "{networks: {n: {existing: true}}, subnets: {t: {network: n, cidr: 10.0.0.0/25}}}", refused: [subnet.t, subnet.s]}

- name: a SLAAC subnet reaches the ports of another stack
  rules: [IP-8]
  steps:
    - {dir: a, files: *net, config: "stack: a"}
    - {config: &user "{networks: {n: {existing: true}}, ports: {p: {network: n, mac_address: 'fa:16:3e:12:34:56'}}}"}
    - {dir: a, files: *net, config: "{stack: a, subnets: {six: {network: n, cidr: 'fd00::/64', ipv6_address_mode: slaac}}}", changes: {subnet.six: create}}
    - {config: *user, expect: {port.p: {addresses: [10.0.0.3, "fd00::f816:3eff:fe12:3456"]}}}
    - {dir: a, files: *net, config: "stack: a", refused: [subnet.six, port.p]}
