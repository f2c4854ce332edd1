# What the network team hands out: the public network, and VLANs and prefixes for each environment.
version: "1.1"
stack: platform
project: admin

site:
  physical_networks: [physnet1, public]
  # Plans that are open at the same time then rarely want the same public address.
  ipam: hashed

# Each environment draws on a range and a pool of its own, so applying one never spoils the other's plan.
segment_ranges:
  dev: {network_type: vlan, physical_network: physnet1, minimum: 100, maximum: 119, project: dev}
  prod: {network_type: vlan, physical_network: physnet1, minimum: 200, maximum: 219, project: prod}

subnet_pools:
  dev: {prefixes: [10.10.0.0/20], default_prefixlen: 24, project: dev}
  prod: {prefixes: [10.20.0.0/20], default_prefixlen: 24, project: prod}

networks:
  public: {network_type: flat, physical_network: public, external: true, is_default: true}

subnets:
  # Routers take their addresses from transit, which leaves the scarce ones for floating IPs.
  public: {network: public, cidr: 203.0.113.0/27, enable_dhcp: false, service_types: ["network:floatingip"]}
  transit: {network: public, cidr: 198.51.100.0/24, enable_dhcp: false, service_types: ["network:router_gateway"]}
