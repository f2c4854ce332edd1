# What a plan says that it will disturb, and how `--forbid` and `protect` refuse it.

- name: replacing or deleting a server loses data, in any version
  steps:
    - config: &pair |
        version: "1.0"
        variables: {image: debian, n: 2, note: old}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        servers: {web: {count: "${var.n}", image: "${var.image}", flavor: small, description: "${var.note}"}}
      disruptions: {}
    - config: *pair
      args: [--var, note=new]
      disruptions: {}
    - config: *pair
      args: [--var, n=1]
      disruptions: {"server.web[2]": [data-lost]}
    - config: *pair
      args: [--var, n=1, --var, image=alpine]
      disruptions: {"server.web[1]": [data-lost]}

- name: a floating IP that moves cuts traffic, and one that is released loses its address
  steps:
    - config: &floating |
        version: "1.1"
        variables: {to: "web[1]", spares: 1}
        networks: {app: {}, public: {external: true}}
        subnets:
          app: {network: app, cidr: 10.0.0.0/24}
          public: {network: public, cidr: 203.0.113.0/24, enable_dhcp: false}
        routers: {edge: {external_network: public, subnets: [app]}}
        servers: {web: {count: 2, image: debian, flavor: small, networks: [app]}}
        floating_ips:
          spare: {count: "${var.spares}", network: public}
          www: {network: public, server: "${var.to}"}
      disruptions: {}
    - config: *floating
      args: [--var, spares=0]
      disruptions: {"floating_ip.spare[1]": [address-lost]}
    - config: *floating
      args: [--var, spares=0, --var, "to=web[2]"]
      changes: {floating_ip.www: update}
      disruptions: {floating_ip.www: [traffic-cut]}

- name: growing a subnet cuts traffic and loses no address
  steps:
    - config: &grown |
        version: "1.1"
        variables: {cidr: 10.0.0.0/24}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: "${var.cidr}"}}
        servers: {web: {image: debian, flavor: small, networks: [app]}}
    - config: *grown
      args: [--var, cidr=10.0.0.0/23]
      changes: {subnet.app: replace, server.web: update}
      disruptions: {server.web: [traffic-cut]}
    - config: *grown
      args: [--var, cidr=10.7.0.0/24, --forbid, address-lost]
      refused: [server.web]

- name: only a new ingress rule that is open to anywhere exposes
  steps:
    - config: |
        version: "1.1"
        security_groups:
          db: {rules: [{protocol: tcp, remote_group: web}, {protocol: udp, remote_ip_prefix: 10.0.0.0/8}, {direction: egress, protocol: tcp}]}
          web: {}
      disruptions: {}
    - config: |
        version: "1.1"
        security_groups:
          db: {rules: [{protocol: tcp, remote_ip_prefix: "::/0"}]}
          web: {rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]}
      disruptions: {security_group.db: [exposed], security_group.web: [exposed]}
    - config: |
        version: "1.1"
        security_groups:
          db: {}
          web: {rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}, {protocol: icmp, remote_group: db}]}
      disruptions: {}

- name: turning port security off exposes
  steps:
    - config: &secured |
        version: "1.1"
        variables: {secure: true}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        ports: {nic: {network: app, port_security_enabled: "${var.secure}"}}
    - config: *secured
      args: [--var, secure=false]
      disruptions: {port.nic: [exposed]}
    - config: *secured
      changes: {port.nic: update}
      disruptions: {}

- name: --forbid refuses the effects that it names, and no others
  steps:
    - config: &forbidden |
        version: "1.1"
        variables: {flavor: small}
        servers: {web: {image: debian, flavor: "${var.flavor}", networks: none}}
      args: [--forbid, data-lost, --forbid, restart]
    - config: *forbidden
      args: [--var, flavor=large, --forbid, restart, --forbid, data-lost]
      refused: [server.web]
    - config: *forbidden
      args: [--replace, server.web, --forbid, data-lost]
      refused: [server.web]
    - config: *forbidden
      args: [--var, flavor=large, --forbid, data-lost]
      changes: {server.web: update}

- name: protect refuses to lose an address under 1.2, and not under 1.1
  steps:
    - config: &older |
        version: "1.1"
        variables: {ip: 10.0.0.50}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        ports: {vip: {network: app, protect: true, fixed_ips: [{ip_address: "${var.ip}"}]}}
    - config: *older
      args: [--var, ip=10.0.0.60]
      changes: {port.vip: update}
      disruptions: {port.vip: [address-lost]}
    - config: &newer |
        version: "1.2"
        variables: {ip: 10.0.0.60}
        networks: {app: {}}
        subnets: {app: {network: app, cidr: 10.0.0.0/24}}
        ports: {vip: {network: app, protect: true, fixed_ips: [{ip_address: "${var.ip}"}]}}
      changes: {}
    - config: *newer
      args: [--var, ip=10.0.0.70]
      refused: [port.vip]
