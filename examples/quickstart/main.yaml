version: "1.2"
stack: quickstart
site: {unique_prefixes: [10.0.0.0/8]}

segment_ranges:
  vlans: {network_type: vlan, physical_network: physnet1, minimum: 100, maximum: 199}
subnet_pools:
  private: {prefixes: [10.0.0.0/16], default_prefixlen: 24}
networks:
  app: {}
subnets:
  app: {network: app, subnet_pool: private}
servers:
  web: {count: 2, image: debian-12, flavor: m1.small, networks: [app]}
