# With a default external network and a default pool, a project needs to declare no network at all.
version: "1.2"
stack: auto-topology
site: {unique_prefixes: [10.0.0.0/8]}

segment_ranges:
  overlay: {network_type: vxlan, minimum: 1000, maximum: 1999}

subnet_pools:
  tenants: {project: admin, prefixes: [10.0.0.0/16], default_prefixlen: 26, shared: true, is_default: true}

networks:
  public: {project: admin, network_type: flat, physical_network: public, external: true, is_default: true}

subnets:
  public: {network: public, cidr: 203.0.113.0/24, enable_dhcp: false}

servers:
  runner: {project: qa, count: 2, image: debian-12, flavor: m1.small, networks: auto}
  notebook: {project: research, image: debian-12, flavor: m1.large, networks: auto}
  vault: {project: research, image: debian-12, flavor: m1.small, networks: none}
