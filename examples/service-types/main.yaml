# Five usable public addresses. Routers get private transit addresses, so floating IPs have them all.
version: "1.2"
stack: service-types
site: {unique_prefixes: [10.0.0.0/8]}

networks:
  public: {network_type: flat, physical_network: public, external: true}
  app: {}

subnets:
  public: {network: public, cidr: 203.0.113.0/29, enable_dhcp: false, service_types: ["network:floatingip"]}
  transit: {network: public, cidr: 100.64.0.0/24, enable_dhcp: false, service_types: ["network:router_gateway"]}
  app: {network: app, cidr: 10.0.0.0/24}

routers:
  edge: {external_network: public, subnets: [app]}

servers:
  web: {count: 2, image: debian-12, flavor: m1.small, networks: [app]}

floating_ips:
  web: {count: 2, network: public, server: web} # equal counts pair by index
