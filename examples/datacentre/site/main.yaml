# One site: its share of each supernet, and VLANs on a physical network of its own.
version: "1.2"
variables: {name: null, racks: null}

subnet_pools:
  site-v4: {parent: v4, prefixlen: 16}
  site-v6: {parent: v6, prefixlen: 48, min_prefixlen: 56}

segment_ranges:
  vlans: {network_type: vlan, physical_network: "${var.name}", minimum: 100, maximum: 299}

modules:
  rack:
    source: ../rack
    for_each: ${var.racks}
    variables: {site: "${var.name}", number: "${each.key}"}
