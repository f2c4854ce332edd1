# Three sites of twelve racks. Only the two supernets are written; every other block is cut from them.
version: "1.2"
stack: datacentre

site:
  unique_prefixes: [10.0.0.0/8, "2001:db8::/32"]

subnet_pools:
  v4: {prefixes: [10.0.0.0/12]}
  v6: {prefixes: ["2001:db8::/40"], min_prefixlen: 48}

modules:
  site:
    source: site
    for_each:
      bern: {racks: [1..12]}
      lyon: {racks: [1..12]}
      oslo: {racks: [1..12]}
    variables: {name: "${each.key}", racks: "${each.value.racks}"}
