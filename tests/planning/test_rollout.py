def test_a_lone_servers_floating_ip_is_back_before_the_second_turn(newest):
    fleet = """
        networks: {public: {external: true}, app: {}}
        subnets: {public: {network: public, cidr: 203.0.113.0/24}, app: {network: app, cidr: 10.0.0.0/24}}
        routers: {edge: {external_network: public, subnets: [app]}}
        servers: {bastion: {SERVER, networks: [app]}, web: {SERVER, count: 2, networks: [app]}}
        floating_ips: {door: {network: public, server: bastion}}
    """
    plan = newest.apply(fleet).json("plan", "--replace", "server.web", "--replace", "server.bastion")
    steps = [f"{each['op']} {each['address']}" for each in plan["steps"]]
    assert steps[-3:] == ["attach floating_ip.door", "delete server.web[2]", "create server.web[2]"]
