"""None of these would ever end if a pool or range were walked."""


def test_a_64_and_full_size_ranges(stack):
    stack.apply("""
        segment_ranges:
          vxlan: {network_type: vxlan, minimum: 1, maximum: 16777215}
          gre: {network_type: gre, minimum: 1, maximum: 4294967295}
        subnet_pools: {v6: {prefixes: ["2000::/3"]}}
        networks: {a: {}, b: {network_type: gre}}
        subnets: {a: {network: a, subnet_pool: v6}}
        servers: {web: {SERVER, networks: [a]}}
    """)
    shown = stack.show()
    assert shown["segment_range.vxlan"]["available"] == [[2, 16777215]]
    assert shown["segment_range.gre"]["available"] == [[2, 4294967295]]
    assert shown["subnet.a"]["allocation_pools"] == [{"start": "2000::2", "end": "2000::ffff:ffff:ffff:ffff"}]
    assert shown["server.web"]["addresses"] == ["2000::3"]
    assert [each["address"] for each in stack.json("list", "subnets", "--available")["resources"]] == [
        "subnet.a"
    ]
